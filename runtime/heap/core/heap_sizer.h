#pragma once

#include <atomic>
#include <cstdint>

#include "lifeline/listener.h"
#include "lifeline/options.h"

namespace lifeline {

// Decides how far the heap may grow and when the next collection starts. It follows ART's rules,
// and is the same for every collector. Any thread may read it. Whoever changes it holds the
// collection mutex.
class HeapSizer {
 public:
  // What mutators allocated, in bytes, while one collection ran.
  struct ConcurrentAllocation {
    // Between the request for the collection and its end.
    uint64_t actual_bytes;
    // What they would have allocated until it freed memory, had none of them been made to wait.
    uint64_t demanded_bytes;
  };

  explicit HeapSizer(const Options& options);

  // The growth limit, or the heap limit if there is none.
  uint64_t limit() const { return limit_; }
  // ART's target footprint: the size that the heap should reach by the end of the next collection.
  uint64_t target() const { return target_; }
  // The occupancy at which a concurrent collection is due.
  uint64_t concurrent_start() const { return concurrent_start_; }
  // The factor by which the free memory that a collection leaves is multiplied.
  double growth_multiplier() const { return is_foreground_ ? foreground_multiplier() : 1; }

  // Native memory makes a collection due when the result reaches 1. `old_native_bytes` were
  // registered before the last collection ended, and have far less weight than `new_native_bytes`.
  double ComputeNativeUrgency(uint64_t used_bytes, uint64_t old_native_bytes,
                              uint64_t new_native_bytes) const;

  void OnCollectionEnd(const CollectionRecord& record, ConcurrentAllocation allocation,
                       bool is_next_full);

  // These are called between collections. Without adaptive sizing the target stays at the limit.
  void SetTarget(uint64_t target, uint64_t used_bytes);
  void SetForeground(bool is_foreground, uint64_t used_bytes);
  void ClearGrowthLimit(uint64_t used_bytes);

 private:
  // What is known of young collections, or of full ones.
  struct Forecast {
    // The bytes that mutators are expected to allocate during the next one.
    uint64_t allocation_bytes;
    // In how many consecutive ones mutators demanded about all of the free memory.
    uint32_t outrun_count = 0;
  };

  double foreground_multiplier() const { return 1 + options_.foreground_growth; }
  uint64_t ComputeTarget(const CollectionRecord& record, double multiplier) const;
  void SetConcurrentStart(uint64_t used_bytes, uint64_t expected_allocation_bytes);

  const Options& options_;
  std::atomic<uint64_t> limit_;
  std::atomic<uint64_t> target_;
  std::atomic<uint64_t> concurrent_start_ = 0;
  std::atomic<bool> is_foreground_ = true;
  // The target that the last collection would have set in the foreground.
  uint64_t foreground_target_ = 0;
  Forecast young_forecast_{target_ / 16};
  Forecast full_forecast_{target_ / 16};
};

}  // namespace lifeline

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/mutator.h"
#include "tools/harness/locality_model.h"

namespace lifeline::tools {

class ThreadCoordinator;

inline constexpr uint64_t kUnlimited = UINT64_MAX;

// How fast one worker thread allocates, and how much it allocates before it stops.
struct AllocationLimits {
  uint64_t bytes_per_second = 200 * kMiB;
  uint64_t total_bytes = kUnlimited;
};

// Sleeps until `allocated_bytes / bytes_per_second` seconds after `start_ns`. A thread that is
// behind that schedule does not sleep, and so catches up.
void ThrottleAllocation(MutatorBase& mutator, uint64_t start_ns, uint64_t allocated_bytes,
                        uint64_t bytes_per_second);

// The timing of one frame that a UI thread drew.
struct FrameRecord {
  static constexpr int kBinsPerDoubling = 4;

  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  // Bin i counts the sampled reads whose latency in nanoseconds is in (2^((i-1)/4), 2^(i/4)].
  std::array<uint16_t, 30 * kBinsPerDoubling> read_latency_histogram = {};
};

// The results of one worker thread.
struct WorkerResult {
  // WorkerContext::EndMeasuredWork sets these fields.
  uint64_t allocated_bytes = 0;
  uint64_t checksum = 0;
  uint64_t final_live_bytes = 0;
  LocalityStats locality;

  // The input sets those of these fields that apply to it.
  uint64_t event_count = 0;
  // The largest relative difference between replayed and recorded live bytes at any snapshot.
  std::optional<double> live_bytes_error;
  std::vector<FrameRecord> frames;
};

// The interface between an input and the harness on one worker thread. The input reports its
// allocations, and the context throttles the thread and decides when it stops. Every non-const
// method that reports progress is a safepoint.
class WorkerContext {
 public:
  WorkerContext(ThreadCoordinator& coordinator, size_t index, AllocationLimits limits)
      : coordinator_(coordinator), index_(index), limits_(limits) {}

  // Call this when the starting heap is built. It returns when the measured interval has begun.
  void BeginMeasuredWork(MutatorBase& mutator);

  void RecordAllocation(uint64_t bytes) {
    allocated_bytes_ += bytes;
    if (allocated_bytes_ >= next_tick_bytes_) [[unlikely]] {
      HandleTick();
    }
  }
  // Like RecordAllocation, but never sleeps. It is for an input that does its own timing.
  void RecordUnthrottledAllocation(uint64_t bytes);

  bool IsDone() const { return allocated_bytes_ >= limits_.total_bytes; }
  bool IsHalfDone() const { return allocated_bytes_ >= limits_.total_bytes / 2; }

  // Call this when the work is complete. It waits for the measured interval to end, and then
  // computes the checksum of the graph that is reachable from the root slots `roots`.
  void EndMeasuredWork(std::span<const Ref> roots);

  size_t index() const { return index_; }
  uint64_t bytes_per_second() const { return limits_.bytes_per_second; }
  WorkerResult& result() { return result_; }

 private:
  // The allocation between two ticks, at which a worker yields and is throttled. At 200 MB/s that
  // is one sleep every 1.25 ms, which is far shorter than a collection and still cheap.
  static constexpr uint64_t kTickIntervalBytes = 256 * kKiB;

  void HandleTick();
  // Publishes the allocation count and, in a round-robin run, lets the other workers take a turn.
  void YieldToOtherWorkers();

  uint64_t allocated_bytes_ = 0;
  uint64_t next_tick_bytes_ = kUnlimited;
  uint64_t published_bytes_ = 0;
  ThreadCoordinator& coordinator_;
  size_t index_;
  AllocationLimits limits_;
  MutatorBase* mutator_ = nullptr;
  uint64_t start_ns_ = 0;
  WorkerResult result_;
};

}  // namespace lifeline::tools

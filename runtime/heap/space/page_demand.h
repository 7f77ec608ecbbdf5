#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

namespace lifeline {

// Measures and predicts how much allocation needs free pages because it fits in no hole (overflow
// allocation, in Immix's terms). The default planner reads the measurement and sets the
// prediction. The trigger policy and the TLAB allocator read the prediction.
//
// The owner serializes RecordHoleAllocation, RecordOverflowAllocation and BeginEpoch. Only the
// thread that calls BeginEpoch reads overflow_allocation_ratio(). The rest is thread-safe.
class PageDemand {
 public:
  void RecordHoleAllocation(uint32_t bytes) { allocated_hole_bytes_ += bytes; }
  // Records `bytes` of allocated holes that were discarded unused.
  void RecordDroppedHoles(uint32_t bytes) { dropped_hole_bytes_ += bytes; }
  // Records `bytes` of pages that were allocated although holes were available.
  void RecordOverflowAllocation(uint32_t bytes) { overflow_bytes_ += bytes; }

  // Computes the ratio of the epoch that ends, and resets the prediction to its default.
  void BeginEpoch() {
    const double hole_bytes =
        std::exchange(allocated_hole_bytes_, 0) - dropped_hole_bytes_.exchange(0);
    const double overflow_bytes = std::exchange(overflow_bytes_, 0);
    overflow_allocation_ratio_ = overflow_bytes / std::max(1.0, hole_bytes + overflow_bytes);
    SetPrediction(kDefaultPageFraction, 0);
  }
  // The fraction of the previous epoch's allocation, while holes were available, that fit in none.
  double overflow_allocation_ratio() const { return overflow_allocation_ratio_; }

  // Predicts that `page_fraction` of the allocation in this epoch needs whole pages, in any space,
  // and reserves `reserve_bytes` of free pages for it.
  void SetPrediction(double page_fraction, uint64_t reserve_bytes) {
    page_fraction_ = page_fraction;
    reserve_bytes_ = reserve_bytes;
  }
  bool HasReserve() const { return reserve_bytes_ != 0; }
  // Returns whether the free pages are down to the part of the reserve that is withheld for
  // overflow allocation. That part is at most 1/32 of `limit_bytes`.
  bool IsReserveReached(uint64_t used_bytes, uint64_t limit_bytes) const {
    constexpr uint64_t kMaxWithheldDivisor = 32;
    const uint64_t withheld_bytes =
        std::min<uint64_t>(reserve_bytes_, limit_bytes / kMaxWithheldDivisor);
    return used_bytes + withheld_bytes >= limit_bytes;
  }
  // Returns the bytes that can be allocated from `hole_bytes` of holes and `free_page_bytes` of
  // pages, before either the predicted demand exhausts the pages or only the reserve is left.
  uint64_t GetAllocatableBytes(uint64_t hole_bytes, uint64_t free_page_bytes) const {
    const uint64_t unreserved_bytes =
        free_page_bytes - std::min<uint64_t>(free_page_bytes, reserve_bytes_);
    return std::min<double>(hole_bytes + unreserved_bytes, free_page_bytes / page_fraction_);
  }

 private:
  static constexpr double kDefaultPageFraction = 0.5;

  uint64_t allocated_hole_bytes_ = 0;
  std::atomic<uint64_t> dropped_hole_bytes_ = 0;
  uint64_t overflow_bytes_ = 0;
  double overflow_allocation_ratio_ = 0;
  std::atomic<double> page_fraction_ = kDefaultPageFraction;
  std::atomic<uint64_t> reserve_bytes_ = 0;
};

}  // namespace lifeline

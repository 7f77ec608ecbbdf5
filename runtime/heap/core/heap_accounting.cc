

#include "runtime/heap/core/heap_accounting.h"

#include <algorithm>

#include "runtime/heap/base/saturating.h"

namespace lifeline {
namespace {

uint64_t GetNsUntilLastPauseEnd(const CollectionRecord& record) {
  uint64_t end_ns = record.start_ns;
  for (const PhaseRecord& phase : record.phases) {
    if (phase.pause) end_ns = phase.start_ns + phase.duration_ns;
  }
  return end_ns - record.start_ns;
}

}  // namespace

uint64_t HeapAccounting::GetTriggerOccupancy() const {
  const uint64_t free_page_bytes = SubtractSaturating(sizer_.target(), spaces_.pool.used_bytes());
  return SubtractSaturating(
      spaces_.pool.used_bytes() + free_page_bytes,
      collector_->free_slot_bytes() + spaces_.moving.GetAllocatableBytes(free_page_bytes));
}

uint64_t HeapAccounting::GetOccupiedBytes() const {
  return SubtractSaturating(spaces_.pool.used_bytes(),
                            collector_->free_slot_bytes() + spaces_.moving.hole_bytes());
}

uint64_t HeapAccounting::GetAllocatedBytesSinceCollection() const {
  // It reads the older value first, so that the difference cannot be negative.
  const uint64_t allocated_at_last_end = allocated_at_last_end_;
  return GetAllocatedBytes() - allocated_at_last_end;
}

void HeapAccounting::FinishCollection(Cycle& cycle, const Snapshot& before) {
  CollectionRecord& record = cycle.record();
  const uint64_t allocated = GetAllocatedBytes();
  record.used_bytes = GetTriggerOccupancy();
  const uint64_t occupied = GetOccupiedBytes();
  const uint64_t black_bytes = allocated - cycle.allocated_bytes_before_black();
  retained_bytes_ = std::max(record.live_bytes, SubtractSaturating(occupied, black_bytes));
  record.freed_bytes =
      SubtractSaturating(before.occupied_bytes + allocated - before.totals.tlab_bytes,
                         occupied + record.freed_large_bytes);

  counters_.Add(&Statistics::gc_count);
  counters_.Add(&Statistics::full_gc_count, record.full ? 1 : 0);
  counters_.Add(&Statistics::waste_bytes, retained_bytes_ - record.live_bytes);
  record.counts = counters_.TakeSnapshot() - before.totals;

  // The collector sees the target that applied during the collection, and listeners the new one.
  record.target_bytes = sizer_.target();
  collector_->OnCollectionEnd(record);
  ResizeHeap(record, before.totals.tlab_bytes, allocated);
  record.target_bytes = sizer_.target();
}

void HeapAccounting::ResizeHeap(const CollectionRecord& record, uint64_t allocated_at_start,
                                uint64_t allocated_now) {
  const bool was_triggered = record.cause == Cause::kBackground;
  const double bytes_per_ns =
      1.0 * (allocated_at_start - allocated_at_last_end_) / (record.start_ns - last_end_ns_);
  const HeapSizer::ConcurrentAllocation allocation{
      .actual_bytes =
          allocated_now - (was_triggered ? allocated_at_request_.load() : allocated_at_start),
      .demanded_bytes = static_cast<uint64_t>(bytes_per_ns * GetNsUntilLastPauseEnd(record))};
  sizer_.OnCollectionEnd(record, allocation, collector_->ShouldCollectFull());
  spaces_.pool.set_resident_cap(sizer_.target());
  allocated_at_last_end_ = allocated_now;
  last_end_ns_ = record.start_ns + record.duration_ns;
}

}  // namespace lifeline

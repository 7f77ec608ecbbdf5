#pragma once

#include <atomic>
#include <cstdint>

#include "lifeline/listener.h"
#include "lifeline/statistics.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// Measures the heap's occupancy, completes each collection's record, and resizes the heap by it.
// Any thread may call the const functions and OnCollectionRequested.
class HeapAccounting {
 public:
  // The state of the heap at the start of a collection.
  struct Snapshot {
    Statistics totals;
    uint64_t occupied_bytes;
  };

  HeapAccounting(HeapSpaces& spaces, Counters& counters, HeapSizer& sizer,
                 const ActiveCollector& collector)
      : spaces_(spaces), counters_(counters), sizer_(sizer), collector_(collector) {}

  // Returns the occupancy that is compared with HeapSizer::concurrent_start(). Reusable holes count
  // as free, and free pages that allocation cannot use count as occupied.
  uint64_t GetTriggerOccupancy() const;
  // The bytes that the last collection could not free: live objects and fragmentation.
  uint64_t retained_bytes() const { return retained_bytes_; }
  // The bytes that have been handed to mutators, in all and since the last collection ended.
  uint64_t GetAllocatedBytes() const { return counters_.Get(&Statistics::tlab_bytes); }
  uint64_t GetAllocatedBytesSinceCollection() const;

  // Called when the occupancy triggers a collection.
  void OnCollectionRequested() { allocated_at_request_ = GetAllocatedBytes(); }

  // The collector thread calls these before and after each collection.
  Snapshot TakeSnapshot() const { return {counters_.TakeSnapshot(), GetOccupiedBytes()}; }
  void FinishCollection(Cycle& cycle, const Snapshot& before);

 private:
  // Returns the bytes of used pages, less their holes and free slots.
  uint64_t GetOccupiedBytes() const;
  void ResizeHeap(const CollectionRecord& record, uint64_t allocated_at_start,
                  uint64_t allocated_now);

  HeapSpaces& spaces_;
  Counters& counters_;
  HeapSizer& sizer_;
  const ActiveCollector& collector_;

  std::atomic<uint64_t> retained_bytes_ = 0;
  // Values of GetAllocatedBytes().
  std::atomic<uint64_t> allocated_at_request_ = 0;
  std::atomic<uint64_t> allocated_at_last_end_ = 0;
  uint64_t last_end_ns_ = 0;
};

}  // namespace lifeline

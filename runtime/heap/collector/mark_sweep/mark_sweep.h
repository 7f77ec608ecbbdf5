#pragma once

#include <cstdint>
#include <string_view>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/evacuation_stats.h"
#include "runtime/heap/collector/full_gc_heuristic.h"
#include "runtime/heap/collector/mark_sweep/run_allocator.h"
#include "runtime/heap/collector/semi_space/scavenger.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// ART's concurrent mark-sweep collector (CMS): concurrent marking, a remark pause that scans the
// dirty cards, and a concurrent sweep. A young ("sticky") collection keeps the mark bits of the
// previous one. Objects move only in a homogeneous space compaction, which runs as the last resort
// of an allocation and when the application goes to the background.
class MarkSweep : public Collector {
 public:
  explicit MarkSweep(const CollectorContext& context);

  Barrier barrier() const override { return Barrier::kRuns; }
  bool recycles_pages() const override { return true; }
  bool ShouldCollectFull() const override { return full_gc_heuristic_.ShouldCollectFull(); }
  void Collect(Cycle& cycle) override;
  void OnCollectionEnd(const CollectionRecord& record) override;
  void Trim() override;

  Offset TryAllocate(Thread& thread, uint32_t bytes) override {
    return runs_.TryAllocate(thread, bytes);
  }
  uint32_t Refill(Thread& thread, Space& /*space*/, uint32_t bytes) override {
    return runs_.Refill(thread, bytes);
  }
  void RetireBuffers(Thread& thread) override { runs_.RetireBuffers(thread); }
  uint64_t free_slot_bytes() const override { return runs_.free_slot_bytes(); }

 private:
  std::string_view GetCollectorName(const Cycle& cycle) const;
  void Sweep(Cycle& cycle);
  void Compact(Cycle& cycle);

  HeapSpaces& spaces_;
  FullGcHeuristic full_gc_heuristic_;
  ConcurrentMarker marker_;
  RunAllocator runs_;
  EvacuationStats evacuation_stats_;
  Scavenger scavenger_;
};

}  // namespace lifeline

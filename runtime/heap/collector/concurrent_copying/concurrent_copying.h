#pragma once

#include <cstdint>
#include <vector>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/concurrent_copying/concurrent_evacuator.h"
#include "runtime/heap/collector/concurrent_copying/region_space.h"
#include "runtime/heap/collector/evacuation_stats.h"
#include "runtime/heap/collector/full_gc_heuristic.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// ART's concurrent copying collector (CC). One pause flips the roots, and regions are evacuated
// while mutators run. New regions are always evacuated, old regions in a full collection if they
// are under 75% live, and large-object regions never. The generational variant has sticky mark
// bits: a survivor stays marked, which makes it old.
class ConcurrentCopying : public Collector {
 public:
  ConcurrentCopying(const CollectorContext& context, bool generational);

  Barrier barrier() const override { return Barrier::kBaker; }
  bool recycles_pages() const override { return true; }
  bool ShouldCollectFull() const override {
    return !generational_ || full_gc_heuristic_.ShouldCollectFull();
  }
  void Collect(Cycle& cycle) override;
  void OnCollectionEnd(const CollectionRecord& record) override {
    full_gc_heuristic_.OnCollectionEnd(record);
  }
  void Trim() override;

  Offset TryAllocate(Thread& thread, uint32_t bytes) override;
  uint32_t Refill(Thread& thread, Space& /*space*/, uint32_t bytes) override {
    return regions_.Refill(thread.state().tlab, bytes);
  }
  Ref ReadBarrier(Thread& thread, Ref loaded) override;

 private:
  bool PrepareEvacuation(const Cycle& cycle);
  std::vector<Extent> AgeCards();
  void Flip(Cycle& cycle, bool keeps_marks);
  void ReclaimMemory(Cycle& cycle);

  const CollectorContext context_;
  HeapSpaces& spaces_ = context_.spaces;
  const bool generational_;
  FullGcHeuristic full_gc_heuristic_;
  RegionSpace regions_;
  EvacuationStats evacuation_stats_;
  ConcurrentMarker marker_;
  ConcurrentEvacuator evacuator_;
};

}  // namespace lifeline

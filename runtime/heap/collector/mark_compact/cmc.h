#pragma once

// The planners of ART's concurrent mark-compact collector (CMC).

#include "lifeline/listener.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/full_gc_heuristic.h"
#include "runtime/heap/collector/mark_compact/planner.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/relocation_plan.h"

namespace lifeline {

// Android 15's CMC: every collection is full, and slides every survivor.
class CmcPlanner : public Planner {
 public:
  explicit CmcPlanner(const MarkBitmap& marks) : marks_(marks) {}

  RelocationPlan MakePlan(Cycle& /*cycle*/, const PageLiveness& liveness,
                          const ConcurrentMarker& /*marker*/) override {
    return PlanFullSlide(marks_, liveness);
  }

 private:
  const MarkBitmap& marks_;
};

// Returns the end of the dense prefix: the longest prefix of the space that is at least 95% live,
// shortened until its last page is too.
Offset FindDensePrefixEnd(const PageLiveness& liveness);

// Android 16 QPR2's generational CMC. The space holds the old, the middle and the young generation,
// in that order, and an object that survives two collections is old. A prefix keeps its addresses:
// the old generation in a young collection, and the dense prefix in a full one. All references in
// that prefix are still visited.
class GenerationalCmcPlanner : public Planner {
 public:
  GenerationalCmcPlanner(const MarkBitmap& marks, bool is_deterministic)
      : marks_(marks), full_gc_heuristic_(is_deterministic) {}

  bool ShouldCollectFull() const override { return full_gc_heuristic_.ShouldCollectFull(); }
  RelocationPlan MakePlan(Cycle& cycle, const PageLiveness& liveness,
                          const ConcurrentMarker& marker) override;
  void OnNothingMoved(const PageLiveness& liveness) override {
    old_end_ = middle_end_ = liveness.extent.end;
  }
  void OnCollectionEnd(const CollectionRecord& record) override {
    full_gc_heuristic_.OnCollectionEnd(record);
  }

 private:
  const MarkBitmap& marks_;
  FullGcHeuristic full_gc_heuristic_;
  Offset old_end_ = 0;
  Offset middle_end_ = 0;
};

}  // namespace lifeline

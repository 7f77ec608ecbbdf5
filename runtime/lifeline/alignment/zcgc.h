#pragma once

// ZCGC, the near-zero-copy collection, remaps the dense pages and copies the survivors of the
// others.

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/mark_compact/planner.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/relocation_plan.h"

namespace lifeline {

// Returns the runs of pages below `end` whose live fraction exceeds `threshold`, each widened to
// whole objects.
std::vector<Extent> FindDenseRuns(const PageLiveness& liveness, const MarkBitmap& marks,
                                  double threshold, Offset end);

// Shifts each of `runs` by whole pages. The gap that this leaves before a run is filled with
// objects from the front of `rest`, which are removed from `rest`.
void RemapRuns(std::span<const Extent> runs, std::vector<Extent>& rest, const MarkBitmap& marks,
               RelocationPlanBuilder& plan_builder);

// Returns a sliding plan that remaps each run of pages whose live fraction exceeds `threshold`, at
// any address, unless the run is shorter than `min_run_bytes`.
SlidingPlan RemapDensePages(const PageLiveness& liveness, const MarkBitmap& marks, double threshold,
                            uint32_t min_run_bytes = 0);

// CMC with page remapping but without lifetime alignment.
class RemapPlanner : public Planner {
 public:
  RemapPlanner(const MarkBitmap& marks, double threshold) : marks_(marks), threshold_(threshold) {}

  RelocationPlan MakePlan(Cycle& cycle, const PageLiveness& liveness,
                          const ConcurrentMarker& /*marker*/) override {
    return cycle.is_full_compacting() ? PlanFullSlide(marks_, liveness)
                                      : RemapDensePages(liveness, marks_, threshold_);
  }

 private:
  const MarkBitmap& marks_;
  double threshold_;
};

}  // namespace lifeline

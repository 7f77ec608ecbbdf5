#pragma once

#include <cstdint>
#include <string_view>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// The policy of a mark-compact collector: which collections are full, and which objects move where.
// The collector thread calls every function but SampleStore.
class Planner {
 public:
  struct Traits {
    // The collector's names in GC logs.
    std::string_view full_name = "concurrent mark compact";
    std::string_view young_name = "young concurrent mark compact";
    Barrier barrier = Barrier::kCard;
    // The maximum number of concurrent marking passes after the first.
    int max_preclean_count = 1;
    // How many times one collection may give up a remark pause that turns out to be long.
    int max_remark_retries = 0;
    bool recycles_pages = false;
  };

  virtual ~Planner() = default;

  virtual Traits traits() const { return {}; }
  virtual bool ShouldCollectFull() const { return true; }
  // Whether MakePlan will return a SlidingPlan. It is asked in the remark pause, because black
  // objects must then be allocated above the pages that slide.
  virtual bool WillSlide(const Cycle& /*cycle*/) const { return true; }
  // Runs concurrently, after marking. If the plan does not slide, the pages without survivors have
  // been freed already, and the planner may publish the holes of the pages that it keeps.
  virtual RelocationPlan MakePlan(Cycle& cycle, const PageLiveness& liveness,
                                  const ConcurrentMarker& marker) = 0;
  // The plan moved nothing, or a pinned object prevented it. All survivors stay marked, in place.
  virtual void OnNothingMoved(const PageLiveness& /*liveness*/) {}

  // Collector documents these.
  virtual void OnCollectionEnd(const CollectionRecord& /*record*/) {}
  virtual void Trim() {}
  virtual int32_t SampleStore(Thread& /*thread*/, Ref /*object*/, uint32_t /*offset*/) {
    return INT32_MAX;
  }
};

// Returns the plan that packs every survivor at the start of the space, in address order.
inline SlidingPlan PlanFullSlide(const MarkBitmap& marks, const PageLiveness& liveness) {
  SlidingPlan plan;
  RelocationPlanBuilder(marks, liveness.page_bytes, plan.moves, liveness.extent.begin)
      .PackObjects(liveness.extent);
  return plan;
}

}  // namespace lifeline

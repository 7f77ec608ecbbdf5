#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lifeline/listener.h"
#include "lifeline/options.h"
#include "lifeline/ref.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/mark_compact/planner.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/lifeline/alignment/lgp.h"
#include "runtime/lifeline/alignment/object_set.h"
#include "runtime/lifeline/default/amortized_cost_full_gc_heuristic.h"
#include "runtime/lifeline/default/backoff.h"
#include "runtime/lifeline/default/evacuation.h"
#include "runtime/lifeline/default/waste_budget.h"

namespace lifeline {

// The policy of the default collector. It is generational with sticky mark bits: survivors stay
// marked and keep their addresses, and mutators allocate from dead pages and holes. Only when
// fragmentation exceeds the waste budget are the sparsest pages evacuated, into recycled frames.
class DefaultPlanner : public Planner {
 public:
  explicit DefaultPlanner(const CollectorContext& context);

  Traits traits() const override;
  bool ShouldCollectFull() const override { return full_gc_heuristic_.ShouldCollectFull(); }
  bool WillSlide(const Cycle& cycle) const override;
  RelocationPlan MakePlan(Cycle& cycle, const PageLiveness& liveness,
                          const ConcurrentMarker& marker) override;
  void OnCollectionEnd(const CollectionRecord& record) override;
  void Trim() override { evacuees_.Trim(); }
  int32_t SampleStore(Thread& thread, Ref object, uint32_t offset) override;

 private:
  SlidingPlan PlanSlide(Cycle& cycle, const PageLiveness& liveness);
  // Updates `free_`. Returns the size of the smallest hole that is worth allocating from.
  uint32_t MeasureFragmentation(const PageLiveness& liveness);
  Evacuation ChooseEvacuation(const Cycle& cycle, const PageLiveness& liveness) const;
  // Decides, from a full collection's `evacuation`, whether the next full collections slide.
  void UpdateCompactionBackoff(const Evacuation& evacuation);
  EvacuationPlan PlanEvacuation(Cycle& cycle, const PageLiveness& liveness,
                                const ConcurrentMarker& marker, const Evacuation& evacuation);
  std::vector<Extent> OrderEvacuees(Cycle& cycle, const PageLiveness& liveness,
                                    const ConcurrentMarker& marker, const EvacuationPlan& plan);
  // Decides which stale references are updated in the flip pause, and which concurrently.
  void PlanReferenceUpdates(const PageLiveness& liveness, const Evacuation& evacuation,
                            EvacuationPlan& plan) const;

  const CollectorContext context_;
  HeapSpaces& spaces_ = context_.spaces;
  const Options& options_;
  std::optional<Lgp> lgp_;
  ObjectSet evacuees_;
  AmortizedCostFullGcHeuristic full_gc_heuristic_;
  Backoff evacuation_backoff_;  // While it is active, full collections slide.
  bool last_evacuation_unprofitable_ = false;
  FreeMemory free_;
  double last_free_page_bytes_ = 0;
  double large_object_fraction_ = 0;  // Of the bytes that the last collection freed.
};

}  // namespace lifeline

#pragma once

#include <cstdint>
#include <memory>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/collector/mark_compact/planner.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/evacuating_relocator.h"
#include "runtime/heap/relocation/relocation_engine.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/relocation/relocator.h"
#include "runtime/heap/relocation/sliding_relocator.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// Concurrent marking, followed by concurrent relocation that is driven by page faults. Every form
// of CMC and of LifeLine is this collector with a different Planner.
class MarkCompact : public Collector {
 public:
  MarkCompact(const CollectorContext& context, std::unique_ptr<Planner> planner);

  Barrier barrier() const override { return traits_.barrier; }
  bool recycles_pages() const override { return traits_.recycles_pages; }
  bool ShouldCollectFull() const override { return planner_->ShouldCollectFull(); }
  void Collect(Cycle& cycle) override;
  void OnCollectionEnd(const CollectionRecord& record) override {
    planner_->OnCollectionEnd(record);
  }
  void Trim() override;
  uint32_t Refill(Thread& thread, Space& space, uint32_t bytes) override;
  int32_t SampleStore(Thread& thread, Ref object, uint32_t offset) override {
    return planner_->SampleStore(thread, object, offset);
  }

 private:
  bool TryRemark(Cycle& cycle, int retry_count);
  void Sweep(Cycle& cycle);
  // Returns the relocator that holds the plan, or null if the plan moves nothing.
  Relocator* PlanRelocation(Cycle& cycle);
  void FinishRelocation(Relocator& relocator);
  // `abandoned` is the relocator whose flip a pinned object has prevented, or null.
  void SweepInPlace(Cycle& cycle, Relocator* abandoned);
  void DescribePlanIfRequested(Cycle& cycle, const RelocationPlan& plan) const;
  uint64_t GetTotalMovedBytes() const;

  const CollectorContext context_;
  HeapSpaces& spaces_;
  const std::unique_ptr<Planner> planner_;
  const Planner::Traits traits_;
  ConcurrentMarker marker_;
  RelocationEngine engine_;
  SlidingRelocator sliding_relocator_;
  EvacuatingRelocator evacuating_relocator_;

  // The state of the collection in progress.
  bool will_slide_ = false;
  PageLiveness liveness_;
  uint64_t moved_bytes_at_plan_ = 0;
};

}  // namespace lifeline

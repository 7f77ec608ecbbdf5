#pragma once

#include <cstdint>
#include <optional>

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
#include "runtime/lifeline/alignment/subgraphs.h"

namespace lifeline {

// The sizes of the two mature generations, in bytes.
struct MatureSizes {
  double aligned = 0;
  double unaligned = 0;
};

// Returns whether the absolute changes of the two sizes add up to more than the fraction `drift` of
// their sum in `baseline`.
bool HasDrifted(MatureSizes baseline, MatureSizes current, double drift);

// LifeLine as published. The moving space holds the aligned, the unaligned and the young
// generation, in that order. Every collection marks the whole heap, remaps the dense aligned pages,
// and copies the other survivors to the unaligned generation. At startup, and again after the sizes
// drift, each collection also runs LAGC on a part of the unaligned generation.
class PaperPlanner : public Planner {
 public:
  explicit PaperPlanner(const CollectorContext& context);

  Traits traits() const override;
  RelocationPlan MakePlan(Cycle& cycle, const PageLiveness& liveness,
                          const ConcurrentMarker& marker) override;
  void Trim() override { unaligned_objects_.Trim(); }
  int32_t SampleStore(Thread& thread, Ref object, uint32_t offset) override;

 private:
  Partition FindSubgraphs(const PageLiveness& liveness, Extent unaligned,
                          const ConcurrentMarker& marker, uint64_t quota);
  SlidingPlan SlideWithoutAlignment(const PageLiveness& liveness);
  void CheckDrift(MatureSizes current);

  const CollectorContext context_;
  HeapSpaces& spaces_ = context_.spaces;
  Lgp lgp_;
  ObjectSet unaligned_objects_;
  Offset aligned_end_;
  Offset mature_end_;
  bool aligning_ = true;
  std::optional<MatureSizes> baseline_;
};

}  // namespace lifeline

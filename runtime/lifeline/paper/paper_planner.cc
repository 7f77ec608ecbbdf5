#include "runtime/lifeline/paper/paper_planner.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/fast_path.h"
#include "lifeline/options.h"
#include "lifeline/statistics.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/lifeline/alignment/lagc.h"
#include "runtime/lifeline/alignment/zcgc.h"

namespace lifeline {
namespace {

constexpr uint32_t kPaperFirstFilterBytes = 2 * kMiB;
// One collection aligns at most the live bytes divided by this, which bounds its time and metadata.
constexpr uint64_t kAlignmentQuotaDivisor = 3;

}  // namespace

bool HasDrifted(MatureSizes baseline, MatureSizes current, double drift) {
  return std::abs(current.aligned - baseline.aligned) +
             std::abs(current.unaligned - baseline.unaligned) >
         drift * (baseline.aligned + baseline.unaligned);
}

PaperPlanner::PaperPlanner(const CollectorContext& context)
    : context_(context),
      lgp_(context.options, kPaperFirstFilterBytes),
      unaligned_objects_(context.spaces.marks, context.spaces.reservation.moving().end),
      aligned_end_(context.spaces.moving.range().begin),
      mature_end_(aligned_end_) {}

Planner::Traits PaperPlanner::traits() const {
  return {.full_name = "concurrent lifetime alignment", .barrier = Barrier::kSampling};
}

int32_t PaperPlanner::SampleStore(Thread& thread, Ref object, uint32_t offset) {
  lgp_.Sample(thread, spaces_.reservation.At<std::byte>(ToOffset(object)), offset);
  return lgp_.DrawSamplingPeriod(thread);
}

Partition PaperPlanner::FindSubgraphs(const PageLiveness& liveness, Extent unaligned,
                                      const ConcurrentMarker& marker, uint64_t quota) {
  unaligned_objects_.Assign({unaligned});
  const std::array others = {Extent{liveness.extent.begin, unaligned.begin},
                             Extent{unaligned.end, liveness.extent.end}};
  const std::vector<Offset> slots =
      FindSlotsInto(unaligned_objects_, spaces_.reservation.base(), spaces_.marks, others);
  return PartitionIntoSubgraphs(unaligned_objects_, spaces_.reservation.base(),
                                {marker.roots(), slots}, &lgp_, quota);
}

RelocationPlan PaperPlanner::MakePlan(Cycle& cycle, const PageLiveness& liveness,
                                      const ConcurrentMarker& marker) {
  context_.counters.Add(&Statistics::sampling_gc_count);
  if (cycle.is_full_compacting()) return SlideWithoutAlignment(liveness);
  const Options& options = context_.options;
  const MarkBitmap& marks = spaces_.marks;
  const auto boundary = [&](Offset offset) {
    return marks.FindBoundaryAfter(std::clamp(offset, liveness.extent.begin, liveness.extent.end));
  };
  const std::vector<Extent> dense =
      FindDenseRuns(liveness, marks, options.remap_threshold, aligned_end_);
  // The last aligned page may end with unaligned objects, which are then remapped with it.
  const Offset begin = std::max(boundary(aligned_end_), dense.empty() ? 0 : dense.back().end);
  const Extent unaligned = {begin, std::max(begin, boundary(mature_end_))};

  Partition partition;
  Alignment alignment;
  std::vector<Extent> placed = dense;
  const bool aligns = aligning_ && !unaligned.empty();
  if (aligns) {
    const uint64_t quota = liveness.live_bytes / kAlignmentQuotaDivisor + liveness.page_bytes;
    partition = FindSubgraphs(liveness, unaligned, marker, quota);
    alignment =
        AlignSubgraphs(partition.subgraphs,
                       options.large_subgraph != 0 ? options.large_subgraph : liveness.page_bytes,
                       liveness.page_bytes);
    if (!options.pack_small_subgraphs) alignment.small.clear();
    uint64_t aligned_bytes = 0;
    for (const Extent run : GetRunsInLayoutOrder(partition, alignment)) {
      aligned_bytes += placed.emplace_back(run).size();
    }
    NormalizeExtents(placed);
    // Continue in the next collection only if this one reached the quota and aligned half of it.
    aligning_ = partition.bytes >= quota && aligned_bytes >= quota / 2;
    if (!aligning_) lgp_.Release();
    baseline_.reset();
    RecordSubgraphs(cycle, partition);
  }

  SlidingPlan plan;
  RelocationPlanBuilder plan_builder(marks, liveness.page_bytes, plan.moves, liveness.extent.begin);
  std::vector<Extent> rest = liveness.GetComplement(placed);
  RemapRuns(dense, rest, marks, plan_builder);
  LayOutSubgraphs(partition, alignment, plan_builder);
  aligned_end_ = plan_builder.cursor();
  for (const Extent extent : rest) plan_builder.PackObjects(extent);
  mature_end_ = plan_builder.cursor();
  // The exclusive pages of large subgraphs can make the heap grow, by up to half the free memory.
  const uint64_t free_bytes = SubtractSaturating(spaces_.pool.limit(), spaces_.pool.used_bytes());
  if (mature_end_ > liveness.extent.end + free_bytes / 2) return SlideWithoutAlignment(liveness);
  if (!aligning_ && !aligns) {
    CheckDrift({1.0 * (aligned_end_ - liveness.extent.begin), 1.0 * (mature_end_ - aligned_end_)});
  }
  return plan;
}

SlidingPlan PaperPlanner::SlideWithoutAlignment(const PageLiveness& liveness) {
  aligned_end_ = liveness.extent.begin;
  mature_end_ = liveness.extent.begin + liveness.live_bytes;
  aligning_ = true;
  return PlanFullSlide(spaces_.marks, liveness);
}

void PaperPlanner::CheckDrift(MatureSizes current) {
  if (!baseline_) baseline_ = current;
  aligning_ = HasDrifted(*baseline_, current, context_.options.drift);
}

}  // namespace lifeline

#include "runtime/lifeline/default/default_planner.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "lifeline/byte_size.h"
#include "lifeline/fast_path.h"
#include "lifeline/statistics.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/collector/full_gc_heuristic.h"
#include "runtime/heap/space/tlab_allocator.h"
#include "runtime/lifeline/alignment/lagc.h"
#include "runtime/lifeline/alignment/subgraphs.h"
#include "runtime/lifeline/alignment/zcgc.h"
#include "runtime/lifeline/default/placement.h"
#include "runtime/os/mover_probe.h"

namespace lifeline {
namespace {

constexpr uint32_t kFirstFilterBytes = 256 * kKiB;
// A sample that hits a newly allocated object multiplies the next sampling period by this.
constexpr int32_t kNewObjectPeriodFactor = 16;
// Up to this size, copying in the pause takes less time than the page faults that it avoids.
constexpr uint64_t kMaxCopiedInPauseBytes = 8 * kKiB;
// The lower bound of FreeMemory::page_fraction. Allocation always needs some free pages, until a
// collection has found the holes.
constexpr double kMinPageFraction = 0.01;
// The copy reserve is the heap limit divided by this. Evacuees use it until their source pages are
// freed.
constexpr uint64_t kCopyReserveDivisor = 10;
// The flip pause updates the references to evacuees, which takes up to 1 ms for each 2 MiB.
constexpr uint64_t kMaxEvacuatedBytes = 4 * kMiB;
// The shortest run that a slide remaps when each run needs its own system call.
constexpr uint32_t kMinRemappedRunBytes = 64 * kKiB;
// An evacuation has fixed costs. In a young collection it must reclaim at least this fraction of
// the free memory, and at least the heap limit divided by this divisor.
constexpr double kMinYieldFreeFraction = 0.05;
constexpr uint64_t kMinYieldLimitDivisor = 256;
// A full collection is due when the free pages fall below the heap limit divided by this.
constexpr uint64_t kMinFreePagesDivisor = 96;
// An evacuation in a full collection scans every survivor, so it must reclaim at least the live
// bytes divided by this.
constexpr uint64_t kMinYieldLiveDivisor = 1024;
// An evacuation aims at this multiple of its minimum yield, or more.
constexpr uint64_t kMinReclaimTargetFactor = 3;
// Scanning for holes covers this many dead bytes per nanosecond, the unit of EstimateCost.
constexpr double kHoleScanBytesPerNs = 24;
// The estimate of FreeMemory::page_fraction falls by at most this factor in each collection.
constexpr double kPageFractionDecay = 0.75;

bool ExceedsPauseLimit(const Evacuation& evacuation) {
  return evacuation.copied_bytes > kMaxEvacuatedBytes;
}

}  // namespace

DefaultPlanner::DefaultPlanner(const CollectorContext& context)
    : context_(context),
      options_(context.options),
      evacuees_(context.spaces.marks, context.spaces.reservation.moving().end) {
  if (options_.sampled_cuts) lgp_.emplace(options_, kFirstFilterBytes);
}

Planner::Traits DefaultPlanner::traits() const {
  return {.full_name = "concurrent lifeline",
          .young_name = "young concurrent lifeline",
          .barrier = options_.sampled_cuts ? Barrier::kSampling : Barrier::kOldCard,
          .max_preclean_count = 3,
          .max_remark_retries = 8,
          .recycles_pages = options_.recycle_pages};
}

int32_t DefaultPlanner::SampleStore(Thread& thread, Ref object, uint32_t offset) {
  // Most stores initialize a newly allocated object, and say nothing about its lifetime.
  const bool is_new = thread.state().tlab.top - ToOffset(object) <= TlabAllocator::kTlabBytes;
  // More initializing stores will follow, so the next sample is delayed.
  if (is_new) {
    return std::min(lgp_->DrawSamplingPeriod(thread), INT32_MAX / kNewObjectPeriodFactor) *
           kNewObjectPeriodFactor;
  }
  lgp_->Sample(thread, spaces_.reservation.At<std::byte>(ToOffset(object)), offset);
  return lgp_->DrawSamplingPeriod(thread);
}

bool DefaultPlanner::WillSlide(const Cycle& cycle) const {
  return cycle.is_full_compacting() || !options_.keep_addresses ||
         (cycle.is_full() && evacuation_backoff_.is_active());
}

void DefaultPlanner::OnCollectionEnd(const CollectionRecord& record) {
  const double freed = record.freed_bytes + record.freed_large_bytes;
  large_object_fraction_ = record.freed_large_bytes / std::max(freed, 1.0);
  // Finding the holes is a significant part of the cost of a young collection.
  const double cost =
      EstimateCost(record) + (options_.reuse_holes ? free_.dead / kHoleScanBytesPerNs : 0);
  full_gc_heuristic_.OnCollectionEnd(record.full, cost, free_.usable());
  // The unusable memory is on mature pages, which only a full collection evacuates.
  if (!record.full && free_.usable() < free_.total() / 2) full_gc_heuristic_.EndPeriod();
  // Start the full collection before the free pages run out, because mutators need some while it
  // runs.
  const bool are_free_pages_falling =
      free_.pages < std::exchange(last_free_page_bytes_, free_.pages);
  const double min_free_page_bytes =
      std::min(free_.holes, 1.0 * spaces_.pool.limit() / kMinFreePagesDivisor);
  if (!record.full && are_free_pages_falling && free_.pages < min_free_page_bytes) {
    full_gc_heuristic_.EndPeriod();
  }
  if (lgp_) context_.counters.Add(&Statistics::sampling_gc_count);
  if (lgp_ && record.full && record.aligning) lgp_->Release();
}

uint32_t DefaultPlanner::MeasureFragmentation(const PageLiveness& liveness) {
  MarkBitmap::HoleBytes holes;
  free_.dead = 0;
  for (size_t i = 0; i < liveness.pages.size(); ++i) {
    const uint32_t live = liveness.pages[i].live_bytes;
    if (live == 0 || live == liveness.page_bytes) continue;
    free_.dead += liveness.page_bytes - live;
    if (options_.reuse_holes) spaces_.marks.CountHoles(liveness.GetPageExtent(i), holes);
  }
  free_.pages = std::max(1.0 * context_.sizer.target() - spaces_.pool.used_bytes(), 0.0);
  // Allocating from a small hole costs about as much as it gains, but less than an evacuation.
  // Small holes are therefore used only if fragmentation would otherwise exceed the waste budget.
  const bool uses_small_holes = free_.dead - holes.wide > options_.waste_budget * free_.total();
  free_.holes = uses_small_holes ? holes.small_or_wide_bytes : holes.wide;
  // Large objects come in bursts, so the estimate rises at once and falls slowly.
  const double page_fraction =
      large_object_fraction_ +
      (1 - large_object_fraction_) * spaces_.moving.overflow_allocation_ratio();
  free_.page_fraction =
      std::max({page_fraction, kPageFractionDecay * free_.page_fraction, kMinPageFraction});
  return uses_small_holes ? MarkBitmap::HoleBytes::kSmall : MarkBitmap::HoleBytes::kWide;
}

Evacuation DefaultPlanner::ChooseEvacuation(const Cycle& cycle,
                                            const PageLiveness& liveness) const {
  EvacuationGoal goal{
      .target_bytes = ComputeReclaimTarget(free_, options_.waste_budget),
      .max_copied_bytes = std::min(spaces_.pool.limit() / kCopyReserveDivisor,
                                   cycle.is_full() ? UINT64_MAX : kMaxEvacuatedBytes),
      .young_only = !cycle.is_full(),
      .max_page_copy_bytes = static_cast<uint32_t>(options_.remap_threshold * liveness.page_bytes)};
  if (!options_.promote_in_place && !cycle.is_full()) {
    goal.target_bytes = UINT64_MAX;
    goal.max_page_copy_bytes = 2 * liveness.page_bytes;
  }
  if (goal.target_bytes == 0 || context_.pins.HasAny()) return {};
  const auto min_reclaimed_bytes =
      std::max(static_cast<uint64_t>(kMinYieldFreeFraction * free_.total()),
               spaces_.pool.limit() / kMinYieldLimitDivisor);
  goal.target_bytes = std::max(goal.target_bytes, kMinReclaimTargetFactor * min_reclaimed_bytes);
  Evacuation evacuation = ChooseSparsestPages(liveness, spaces_.marks, goal);
  // A young collection defers a low-yield evacuation to the next full one, which cannot defer it.
  return cycle.is_full() || evacuation.reclaimed_bytes >= min_reclaimed_bytes
             ? std::move(evacuation)
             : Evacuation{};
}

// A slide updates references after its flip and frees whole pages, but copies far more. It
// therefore replaces evacuation only if that would cause a long pause, or copies more than it
// reclaims in consecutive full collections.
void DefaultPlanner::UpdateCompactionBackoff(const Evacuation& evacuation) {
  const bool is_unprofitable = evacuation.copied_bytes > evacuation.reclaimed_bytes;
  if (ExceedsPauseLimit(evacuation) || (is_unprofitable && last_evacuation_unprofitable_)) {
    evacuation_backoff_.RecordFailure();
  } else if (!is_unprofitable) {
    evacuation_backoff_.RecordSuccess();
  }
  last_evacuation_unprofitable_ = is_unprofitable;
}

RelocationPlan DefaultPlanner::MakePlan(Cycle& cycle, const PageLiveness& liveness,
                                        const ConcurrentMarker& marker) {
  if (WillSlide(cycle)) return PlanSlide(cycle, liveness);
  const uint32_t min_hole_bytes = MeasureFragmentation(liveness);
  Evacuation evacuation = ChooseEvacuation(cycle, liveness);
  if (cycle.is_full()) {
    UpdateCompactionBackoff(evacuation);
    if (ExceedsPauseLimit(evacuation) ||
        evacuation.reclaimed_bytes < liveness.live_bytes / kMinYieldLiveDivisor) {
      evacuation = {};
    }
  }
  // Publish the holes before the rest of the planning, because mutators may have no other free
  // memory.
  if (options_.reuse_holes) {
    PublishHolesOutside(evacuation.objects, liveness, min_hole_bytes, spaces_);
  }
  EvacuationPlan plan = evacuation.pages.empty()
                            ? EvacuationPlan{}
                            : PlanEvacuation(cycle, liveness, marker, evacuation);
  spaces_.moving.PredictPageDemand(free_.page_fraction, ComputePageReserve(free_));
  return plan;
}

SlidingPlan DefaultPlanner::PlanSlide(Cycle& cycle, const PageLiveness& liveness) {
  free_ = {.pages = std::max(1.0 * context_.sizer.target() - cycle.record().live_bytes, 0.0)};
  evacuation_backoff_.CountSkippedCollection();
  // Unless one system call moves many runs, each run costs a TLB flush, which exceeds the cost of
  // copying a short run.
  const uint32_t min_run_bytes =
      context_.mover.kind() == os::MoverKind::kMove ? kMinRemappedRunBytes : 0;
  SlidingPlan plan =
      cycle.is_full_compacting()
          ? PlanFullSlide(spaces_.marks, liveness)
          : RemapDensePages(liveness, spaces_.marks, options_.remap_threshold, min_run_bytes);
  if (!plan.moves.empty()) plan.old_end = plan.moves.back().to_end();
  return plan;
}

EvacuationPlan DefaultPlanner::PlanEvacuation(Cycle& cycle, const PageLiveness& liveness,
                                              const ConcurrentMarker& marker,
                                              const Evacuation& evacuation) {
  EvacuationPlan plan;
  plan.evacuated_pages = evacuation.pages;
  evacuees_.Assign(evacuation.objects);
  // Only an object that was written since the last collection can refer to a young one, so the
  // written cards are a young collection's remembered set.
  const std::vector<Extent> cards =
      cycle.is_full() ? liveness.GetComplement(evacuation.pages) : marker.FindWrittenExtents();
  plan.stale_slots = FindSlotsInto(evacuees_, spaces_.reservation.base(), spaces_.marks, cards);
  const std::vector<Extent> order = options_.subgraph_order || lgp_
                                        ? OrderEvacuees(cycle, liveness, marker, plan)
                                        : evacuation.objects;
  plan.moves = PlaceInFreePages(order, evacuation.copied_bytes, spaces_);
  if (plan.moves.empty()) return {};
  PlanReferenceUpdates(liveness, evacuation, plan);
  free_.holes *= 1 - std::min(evacuation.reclaimed_bytes / free_.dead, 1.0);
  free_.pages += evacuation.reclaimed_bytes;
  free_.dead -= std::min<double>(evacuation.reclaimed_bytes, free_.dead);
  return plan;
}

std::vector<Extent> DefaultPlanner::OrderEvacuees(Cycle& cycle, const PageLiveness& liveness,
                                                  const ConcurrentMarker& marker,
                                                  const EvacuationPlan& plan) {
  Partition partition = PartitionIntoSubgraphs(evacuees_, spaces_.reservation.base(),
                                               {marker.roots(), plan.stale_slots},
                                               lgp_ ? &*lgp_ : nullptr, UINT64_MAX);
  RecordSubgraphs(cycle, partition);
  if (!lgp_) return std::move(partition.runs);
  return GetRunsInLayoutOrder(
      partition, AlignSubgraphs(partition.subgraphs, liveness.page_bytes, liveness.page_bytes));
}

void DefaultPlanner::PlanReferenceUpdates(const PageLiveness& liveness,
                                          const Evacuation& evacuation,
                                          EvacuationPlan& plan) const {
  plan.runs_in_pause =
      evacuation.copied_bytes <= kMaxCopiedInPauseBytes && options_.skip_clean_pages;
  const std::vector<Extent> kept = FindKeptPages(liveness, evacuation.objects);
  if (!options_.skip_clean_pages) {
    plan.concurrently_updated_pages = kept;
  } else if (context_.mover.can_move()) {
    std::ranges::sort(plan.stale_slots);
    plan.concurrently_updated_pages =
        ChooseConcurrentlyUpdatedPages(kept, plan.stale_slots, liveness.page_bytes);
    plan.runs_in_pause &= plan.concurrently_updated_pages.empty();
  }
}

}  // namespace lifeline

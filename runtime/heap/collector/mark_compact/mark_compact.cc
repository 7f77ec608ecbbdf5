

#include "runtime/heap/collector/mark_compact/mark_compact.h"

#include <utility>
#include <variant>

#include "lifeline/byte_size.h"
#include "lifeline/statistics.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/relocation/plan_detail.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

// A remark pause that may be retried scans at most this much, which takes about 0.1 ms.
constexpr uint64_t kMaxRemarkBytes = 128 * kKiB;
// When a pin prevents a slide, holes are all that the collection reclaims, so it uses tiny ones
// too.
constexpr uint32_t kMinHoleBytesWhenPinned = 16;

}  // namespace

MarkCompact::MarkCompact(const CollectorContext& context, std::unique_ptr<Planner> planner)
    : context_(context),
      spaces_(context.spaces),
      planner_(std::move(planner)),
      traits_(planner_->traits()),
      marker_(context, traits_.max_preclean_count),
      engine_(context),
      sliding_relocator_(spaces_, context.host, engine_),
      evacuating_relocator_(spaces_, context.host, context.mover, engine_) {}

void MarkCompact::Collect(Cycle& cycle) {
  cycle.record().collector = cycle.is_full() ? traits_.full_name : traits_.young_name;
  cycle.RunConcurrently(Phase::kMark, [&] { marker_.MarkConcurrently(cycle.is_full()); });
  for (int retry_count = 0; !TryRemark(cycle, retry_count); ++retry_count) {
    cycle.RunConcurrently(Phase::kMark, [&] { marker_.RunConcurrentPasses(); });
  }
  cycle.RunConcurrently(Phase::kReferences, [&] { marker_.ProcessReferences(); });
  cycle.RunConcurrently(Phase::kSweep, [&] { Sweep(cycle); });

  Relocator* relocator = nullptr;
  bool has_flipped = false;
  cycle.RunConcurrently(Phase::kPlan, [&] { relocator = PlanRelocation(cycle); });
  if (relocator != nullptr) {
    cycle.RunInPause(Phase::kFlip, [&] { has_flipped = relocator->TryFlip(); });
  }
  if (has_flipped) {
    cycle.RunConcurrently(Phase::kRelocate, [&] { FinishRelocation(*relocator); });
  } else {
    cycle.RunConcurrently(Phase::kSweep, [&] { SweepInPlace(cycle, relocator); });
  }
  spaces_.pool.CommitCopyReserve();
}

uint32_t MarkCompact::Refill(Thread& thread, Space& space, uint32_t bytes) {
  const uint32_t refilled_bytes = Collector::Refill(thread, space, bytes);
  // New objects in holes share cards with old ones. Stores to them dirty no card, unless a
  // concurrent phase relies on the cards.
  const bool needs_every_card = marker_.is_marking() || evacuating_relocator_.needs_every_card();
  const bool filters_cards =
      traits_.barrier == Barrier::kOldCard && thread.tlab_allocator().has_holes();
  thread.state().new_bit = filters_cards && !needs_every_card ? ObjectModel::kNewBit : 0;
  return refilled_bytes;
}

bool MarkCompact::TryRemark(Cycle& cycle, int retry_count) {
  const uint64_t max_bytes =
      retry_count < traits_.max_remark_retries ? kMaxRemarkBytes : UINT64_MAX;
  // Mutators are creating work as fast as the marker does it, so a pause would only be given up.
  if (marker_.last_pass_bytes() > max_bytes) return false;
  bool is_finished = false;
  cycle.RunInPause(Phase::kRemark, [&] {
    is_finished = marker_.TryFinishMarking(max_bytes);
    if (!is_finished) return;
    will_slide_ = planner_->WillSlide(cycle);
    cycle.BeginBlackAllocation(/*above_live_pages=*/will_slide_);
  });
  return is_finished;
}

void MarkCompact::Sweep(Cycle& cycle) {
  spaces_.SweepImmovableSpaces(cycle.record());
  liveness_ = spaces_.moving.ComputePageLiveness();
  cycle.record().live_bytes += liveness_.live_bytes;
  cycle.record().mature_bytes = liveness_.mature_bytes;
  if (!will_slide_) spaces_.moving.FreeDeadPages(liveness_);
}

Relocator* MarkCompact::PlanRelocation(Cycle& cycle) {
  RelocationPlan plan = planner_->MakePlan(cycle, liveness_, marker_);
  DCHECK(std::holds_alternative<SlidingPlan>(plan) == will_slide_);
  DescribePlanIfRequested(cycle, plan);
  if (std::visit([](const auto& either) { return MovesNothing(either.moves); }, plan))
    return nullptr;
  moved_bytes_at_plan_ = GetTotalMovedBytes();
  if (auto* const sliding = std::get_if<SlidingPlan>(&plan)) {
    sliding_relocator_.Prepare(std::move(*sliding));
    return &sliding_relocator_;
  }
  evacuating_relocator_.Prepare(std::get<EvacuationPlan>(std::move(plan)));
  return &evacuating_relocator_;
}

void MarkCompact::FinishRelocation(Relocator& relocator) {
  const uint64_t surviving_bytes = liveness_.live_bytes + relocator.FinishRelocation();
  const uint64_t moved_bytes = GetTotalMovedBytes() - moved_bytes_at_plan_;
  context_.counters.Add(&Statistics::bytes_kept, surviving_bytes - moved_bytes);
  context_.counters.Add(&Statistics::relocation_count);
}

void MarkCompact::SweepInPlace(Cycle& cycle, Relocator* abandoned) {
  if (abandoned != nullptr) {
    abandoned->AbandonRelocation();
    DescribePlanIfRequested(cycle, RelocationPlan());
  }
  planner_->OnNothingMoved(liveness_);
  context_.counters.Add(&Statistics::bytes_kept, liveness_.live_bytes);
  if (!will_slide_) return;
  spaces_.moving.FreeDeadPages(liveness_);
  if (abandoned != nullptr) {
    spaces_.moving.PublishHoles(liveness_.FindPartlyLiveRuns(kMinHoleBytesWhenPinned),
                                kMinHoleBytesWhenPinned, spaces_.poisons_dead_memory());
  }
}

void MarkCompact::DescribePlanIfRequested(Cycle& cycle, const RelocationPlan& plan) const {
  if (!cycle.is_detailed()) return;
  DescribePlan(plan, liveness_, spaces_.marks, context_.mover.can_move(), cycle.record().detail);
}

uint64_t MarkCompact::GetTotalMovedBytes() const {
  return context_.counters.Get(&Statistics::bytes_copied) +
         context_.counters.Get(&Statistics::bytes_remapped);
}

void MarkCompact::Trim() {
  marker_.Trim();
  engine_.Trim();
  planner_->Trim();
}

}  // namespace lifeline

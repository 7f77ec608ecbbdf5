#include "runtime/heap/collector/mark_sweep/mark_sweep.h"

#include "runtime/heap/accounting/page_liveness.h"

namespace lifeline {
namespace {

// ART continues with sticky collections only while their throughput matches that of full ones.
constexpr double kStickyWeight = 1;
constexpr int kMaxPrecleanCount = 1;

}  // namespace

MarkSweep::MarkSweep(const CollectorContext& context)
    : spaces_(context.spaces),
      full_gc_heuristic_(context.options.deterministic, kStickyWeight),
      marker_(context, kMaxPrecleanCount),
      runs_(context.spaces),
      evacuation_stats_(context.spaces.reservation, context.counters),
      scavenger_(context) {}

void MarkSweep::Collect(Cycle& cycle) {
  if (cycle.is_full_compacting() && cycle.record().cause != Cause::kExplicit) return Compact(cycle);
  cycle.record().collector = GetCollectorName(cycle);
  cycle.RunConcurrently(Phase::kMark, [&] { marker_.MarkConcurrently(cycle.is_full()); });
  cycle.RunInPause(Phase::kRemark, [&] {
    marker_.FinishMarking();
    cycle.BeginBlackAllocation(/*above_live_pages=*/false);
    runs_.BeginBlackAllocation();
  });
  cycle.RunConcurrently(Phase::kReferences, [&] { marker_.ProcessReferences(); });
  cycle.RunConcurrently(Phase::kSweep, [&] { Sweep(cycle); });
}

std::string_view MarkSweep::GetCollectorName(const Cycle& cycle) const {
  if (!cycle.is_full()) return "sticky concurrent mark sweep";
  const bool excludes_zygote = spaces_.moving.range() != spaces_.reservation.moving();
  return excludes_zygote ? "partial concurrent mark sweep" : "concurrent mark sweep";
}

void MarkSweep::Sweep(Cycle& cycle) {
  spaces_.SweepImmovableSpaces(cycle.record());
  const PageLiveness liveness = spaces_.moving.ComputePageLiveness();
  runs_.Sweep(liveness);
  evacuation_stats_.Report(cycle, liveness);
}

void MarkSweep::Compact(Cycle& cycle) {
  cycle.record().collector = "marksweep + semispace";
  cycle.RunInPause(Phase::kRelocate, [&] {
    RunAllocator::Packer packer(runs_);
    scavenger_.Collect(cycle, packer);
    runs_.ClearFreeSlots();
    // Sweep the new runs to rebuild the free lists. The last run of each bracket has free slots,
    // and so may a run that holds a pinned object.
    spaces_.moving.BeginBlackAllocation(/*above_live_pages=*/false);
    runs_.Sweep(spaces_.moving.ComputePageLiveness());
  });
}

void MarkSweep::OnCollectionEnd(const CollectionRecord& record) {
  full_gc_heuristic_.OnCollectionEnd(record);
}

void MarkSweep::Trim() {
  marker_.Trim();
  scavenger_.Trim();
}

}  // namespace lifeline

#include "runtime/heap/collector/concurrent_copying/concurrent_copying.h"

#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/heap/thread/slow_path_timer.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"
#include "runtime/os/sync_point.h"

namespace lifeline {

ConcurrentCopying::ConcurrentCopying(const CollectorContext& context, bool generational)
    : context_(context),
      generational_(generational),
      full_gc_heuristic_(context.options.deterministic),
      regions_(context.spaces),
      evacuation_stats_(context.spaces.reservation, context.counters),
      marker_(context, /*max_preclean_count=*/0),
      evacuator_(context, regions_, evacuation_stats_) {}

void ConcurrentCopying::Collect(Cycle& cycle) {
  cycle.record().collector = cycle.is_full() ? "concurrent copying" : "young concurrent copying";
  bool keeps_marks = false;
  cycle.RunConcurrently(Phase::kMark, [&] { keeps_marks = PrepareEvacuation(cycle); });
  cycle.RunInPause(Phase::kFlip, [&] { Flip(cycle, keeps_marks); });
  cycle.RunConcurrently(Phase::kRelocate, [&] { evacuator_.Trace(); });
  cycle.RunConcurrently(Phase::kReferences, [&] { evacuator_.ProcessReferences(); });
  cycle.RunConcurrently(Phase::kSweep, [&] { ReclaimMemory(cycle); });
}

// Selects the old regions to evacuate. Returns whether mark bits remain set; the copying phase
// treats marked objects as live and does not trace them.
bool ConcurrentCopying::PrepareEvacuation(const Cycle& cycle) {
  // The last collection may have marked large objects that were allocated after its flip.
  spaces_.large.BeginBlackAllocation();
  if (!generational_ || cycle.is_full_compacting()) {
    // This collection marks only as it copies, so the previous one's mark bits select the regions.
    regions_.SelectRelocationSet(cycle.is_full_compacting());
    spaces_.ClearMarks();
    return false;
  }
  if (cycle.is_full()) {
    // Young collections do not measure the liveness of old regions, so ART runs a marking phase
    // first.
    marker_.MarkApproximately(true);
    regions_.SelectRelocationSet(false);
    regions_.ClearRelocationSetMarks();
  }
  std::vector<Extent> extents = AgeCards();
  os::HitSyncPoint("cards aged");
  // The handshake makes the stores that dirtied the aged cards visible to this thread.
  context_.host.RunHandshake([](Thread& /*thread*/) {});
  if (cycle.is_full()) {
    extents = {spaces_.moving.used_range(), spaces_.non_moving.space().used_range()};
  }
  evacuator_.AddToRememberedSet(extents);
  return true;
}

std::vector<Extent> ConcurrentCopying::AgeCards() {
  std::vector<Extent> aged;
  spaces_.AgeCards(aged);
  return aged;
}

void ConcurrentCopying::Flip(Cycle& cycle, bool keeps_marks) {
  DCHECK(context_.host.IsInPause());
  cycle.BeginBlackAllocation(/*above_live_pages=*/false);
  regions_.Flip(context_.pins.CopyObjects());
  if (keeps_marks) evacuator_.AddToRememberedSet(AgeCards());
  evacuator_.FlipRoots();
}

void ConcurrentCopying::ReclaimMemory(Cycle& cycle) {
  // This must come first, because freeing a region resets the age of its pages.
  const PageLiveness liveness = spaces_.moving.ComputePageLiveness();
  regions_.ReclaimMemory();
  spaces_.SweepImmovableSpaces(cycle.record());
  evacuation_stats_.Report(cycle, liveness);
}

void ConcurrentCopying::Trim() {
  marker_.Trim();
  evacuator_.Trim();
}

Offset ConcurrentCopying::TryAllocate(Thread& thread, uint32_t bytes) {
  return BumpAllocate(thread.state().tlab, bytes);
}

Ref ConcurrentCopying::ReadBarrier(Thread& thread, Ref loaded) {
  // Copying a whole region takes less than `max_sample_ns`, so a longer call was descheduled.
  constexpr TimeSampling kSampling = {
      .read_clock_ns = os::GetMonotonicNs, .period = 32, .max_sample_ns = 50'000};
  return TimeSlowPath(thread, context_.counters, kSampling,
                      [&] { return evacuator_.ReadBarrier(loaded); });
}

}  // namespace lifeline

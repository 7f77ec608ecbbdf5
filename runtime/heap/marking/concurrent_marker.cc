

#include "runtime/heap/marking/concurrent_marker.h"

#include <algorithm>
#include <iterator>
#include <mutex>

#include "lifeline/byte_size.h"
#include "lifeline/statistics.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/heap/marking/parallel_marking.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/check.h"
#include "runtime/os/cores.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

// After a pass that scans less than this, so little is left to the pause that no other pass pays.
constexpr uint64_t kConvergedPassBytes = 16 * kKiB;
// Two threads finish a short trace no sooner than one, so this much is always scanned serially.
constexpr uint64_t kMaxSerialBytes = 16 * kMiB;
// After that, the marker looks for idle cores each time that it has scanned this much.
constexpr uint64_t kSerialSliceBytes = kMiB;

class MarkBitVisitor final : public WeakProcessingVisitor {
 public:
  MarkBitVisitor(const MarkBitmap& marks, Marker& marker, Counters& counters)
      : marks_(marks), marker_(marker), counters_(counters) {}

  Ref FindSurvivor(Ref object) override {
    return marks_.IsMarked(ToOffset(object)) ? object : Ref::kNull;
  }
  Ref KeepAlive(Ref object) override {
    marker_.MarkRoots({&object, 1});
    return object;
  }
  void Drain() override { counters_.Add(&Statistics::bytes_marked, marker_.Drain()); }

 private:
  const MarkBitmap& marks_;
  Marker& marker_;
  Counters& counters_;
};

}  // namespace

ConcurrentMarker::ConcurrentMarker(const CollectorContext& context, int max_preclean_count)
    : context_(context),
      spaces_(context.spaces),
      max_preclean_count_(max_preclean_count),
      marker_(spaces_.reservation, spaces_.marks, context.options.heap_limit) {}

void ConcurrentMarker::MarkConcurrently(bool is_full) {
  MarkApproximately(is_full);
  MarkBitVisitor visitor(spaces_.marks, marker_, context_.counters);
  context_.host.PrecleanReferences(visitor);
}

void ConcurrentMarker::MarkApproximately(bool is_full) {
  DCHECK(marker_.backlog() == 0);
  PopulateMarkBitmap();
  if (is_full) spaces_.ClearMarks();
  aged_cards_.clear();
  is_marking_ = true;
  RunConcurrentPasses();
}

// Marking reads a page of the bitmap before it writes it. On a page that is not resident, that
// would take two page faults and a TLB flush.
void ConcurrentMarker::PopulateMarkBitmap() {
  const Extent used = spaces_.moving.used_range();
  const Offset begin = std::clamp(populated_end_, used.begin, used.end);
  for (const Extent run : spaces_.pool.FindUsedRuns({begin, used.end})) {
    spaces_.marks.Populate(run);
    populated_end_ = run.end;
  }
}

void ConcurrentMarker::RunConcurrentPasses() {
  DCHECK(is_marking_ && !context_.host.IsInPause());
  for (int pass = 0; pass <= max_preclean_count_; ++pass) {
    const std::span<const Extent> cards = AgeCards();
    os::HitSyncPoint("cards aged");
    // The handshake lies between ageing and scanning, as it makes the stores on those cards
    // visible.
    CopyRootsByHandshake();
    last_pass_bytes_ = TraceWithIdleCores(cards);
    if (last_pass_bytes_ < kConvergedPassBytes && pass > 0) break;
  }
}

std::span<const Extent> ConcurrentMarker::AgeCards() {
  std::vector<Extent> cards;
  spaces_.AgeCards(cards);
  aged_cards_.insert(aged_cards_.end(), cards.begin(), cards.end());
  return std::span(aged_cards_).last(cards.size());
}

void ConcurrentMarker::CopyRootsByHandshake() {
  roots_.clear();
  spaces_.immune.AgeCards();
  std::mutex roots_mutex;
  context_.host.RunHandshake([&](Thread& thread) {
    // A new object may be scanned from now on, so stores to it must dirty cards too.
    thread.state().new_bit = 0;
    const std::lock_guard lock(roots_mutex);
    context_.host.CopyThreadRoots(thread, roots_);
  });
  context_.host.CopyGlobalRoots(roots_);
  spaces_.immune.CopyOutgoingReferences(roots_);
}

uint64_t ConcurrentMarker::Trace(std::span<const Extent> cards, Marker::Budget budget) {
  marker_.ScanCards(cards);
  marker_.MarkRoots(roots_);
  const uint64_t scanned_bytes = marker_.Drain(budget);
  context_.counters.Add(&Statistics::bytes_marked, scanned_bytes);
  return scanned_bytes;
}

// Parallel marking takes more CPU time, so it is used only while a mutator waits for the
// collection.
uint32_t ConcurrentMarker::CountHelperCores() const {
  if (!context_.waiter.HasWaitingThreads()) return 0;
  return SubtractSaturating(os::CountUsableCores(), 1 + context_.host.CountRunningThreads());
}

uint64_t ConcurrentMarker::TraceWithIdleCores(std::span<const Extent> cards) {
  uint64_t total_bytes = Trace(cards, {std::min(spaces_.pool.limit() / 3, kMaxSerialBytes), false});
  while (marker_.backlog() != 0) {
    const uint32_t helper_count =
        std::min(CountHelperCores(), context_.options.marking_threads - 1);
    uint64_t scanned_bytes = 0;
    if (helper_count == 0 || marker_.backlog() < kMinSharedObjectCount) {
      scanned_bytes = marker_.Drain({kSerialSliceBytes, false});
    } else {
      const ParallelMarkingResult result = marker_.DrainInParallel(helper_count);
      scanned_bytes = result.scanned_bytes;
      context_.counters.Add(&Statistics::bytes_marked_in_parallel, scanned_bytes);
      context_.counters.Add(&Statistics::gc_thread_ns, result.helper_cpu_ns);
    }
    context_.counters.Add(&Statistics::bytes_marked, scanned_bytes);
    total_bytes += scanned_bytes;
  }
  return total_bytes;
}

bool ConcurrentMarker::TryFinishMarking(uint64_t max_bytes) {
  DCHECK(is_marking_);
  roots_.clear();
  context_.VisitRoots(RootAccess::kRead, [this](std::span<Ref> slots) {
    roots_.insert(roots_.end(), slots.begin(), slots.end());
  });
  Trace(AgeCards(), {max_bytes, true});
  if (marker_.backlog() != 0) return false;
  is_marking_ = false;
  MarkBitVisitor visitor(spaces_.marks, marker_, context_.counters);
  context_.host.ProcessReferencesInPause(visitor);
  return true;
}

void ConcurrentMarker::ProcessReferences() {
  DCHECK(!is_marking_);
  MarkBitVisitor visitor(spaces_.marks, marker_, context_.counters);
  context_.host.ProcessReferencesConcurrently(visitor);
  DCHECK(marker_.backlog() == 0);
}

std::vector<Extent> ConcurrentMarker::FindWrittenExtents() const {
  std::vector<Extent> written = aged_cards_;
  std::ranges::copy(spaces_.moving.young_extents(), std::back_inserter(written));
  NormalizeExtents(written);
  return written;
}

void ConcurrentMarker::Trim() {
  marker_.Trim();
  populated_end_ = 0;
  roots_ = std::vector<Ref>();
  aged_cards_ = std::vector<Extent>();
}

}  // namespace lifeline

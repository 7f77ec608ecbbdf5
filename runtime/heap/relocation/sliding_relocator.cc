

#include "runtime/heap/relocation/sliding_relocator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/round_up.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/mapping.h"
#include "runtime/os/pages.h"

namespace lifeline {
namespace {

// As in ART, consumed source pages are released to the kernel in steps of this size.
constexpr uint32_t kReleaseStepBytes = 8 * kMiB;

}  // namespace

Extent ExtendToPageTableEnd(Extent used, uint32_t page_bytes, Offset limit) {
  const uint64_t table_end = RoundUp(uint64_t{used.end}, os::GetPageTableSpan(page_bytes));
  return {used.begin, static_cast<Offset>(std::min<uint64_t>(table_end, limit))};
}

void SlidingRelocator::Prepare(SlidingPlan plan) {
  engine_.BeginRelocation(std::move(plan.moves), plan.old_end, /*runs_in_pause=*/false);
}

bool SlidingRelocator::TryFlip() {
  if (!engine_.TryBeginFlip()) return false;
  AppendBlackObjects();
  engine_.UpdateRoots();
  MoveSpaceToShadow();
  if (engine_.is_concurrent()) {
    // One range covers all destinations, so that the pause need not walk them.
    const Extent pages = {engine_.destinations().front().page,
                          engine_.destinations().back().page + spaces_.page_bytes()};
    engine_.TryRegisterDestinations({&pages, 1});
  }
  engine_.BeginDelivery(engine_.shadow().data(), *this);
  return true;
}

// The objects allocated since the remark pause lie above all others, and slide down after them.
void SlidingRelocator::AppendBlackObjects() {
  host_.ForEachSuspendedThread([](Thread& thread) { thread.RetireTlab(); });
  black_bytes_ = 0;
  std::vector<Move> moves;
  RelocationPlanBuilder plan_builder(spaces_.marks, spaces_.page_bytes(), moves,
                                     engine_.moves().back().to_end());
  for (const Extent extent : spaces_.moving.TakeBlackExtents()) {
    ForEachNewObject(spaces_.base(), extent, [&](Offset object, uint32_t bytes) {
      spaces_.marks.MarkObject(object, bytes);
      black_bytes_ += bytes;
    });
    plan_builder.PackObjects(extent);
  }
  engine_.AppendMoves(moves);
}

void SlidingRelocator::MoveSpaceToShadow() {
  const Extent used = spaces_.moving.used_range();
  const Extent range =
      ExtendToPageTableEnd(used, spaces_.page_bytes(), spaces_.reservation.moving().end);
  if (!os::TransferPages(spaces_.reservation.GetBytes(range), &engine_.shadow()[range.begin])) {
    engine_.FallBackToPause();
  }
  consumed_ = {used.end, used.end};
  // Building a page dirties the cards that it needs.
  spaces_.cards.CleanCards(used);
  spaces_.moving.ResetAfterCompaction(engine_.moves().back().to_end());
}

uint64_t SlidingRelocator::FinishRelocation() {
  engine_.FinishDelivery();
  engine_.MoveMarkBits();
  engine_.Reset();
  return black_bytes_;
}

// As in ART, pages are delivered from the highest sources down. Mutators need the youngest objects
// first, and every source page above the current one can be recycled.
void SlidingRelocator::SortDestinations(std::span<const DestinationPage*> destinations) {
  const auto get_key = [](const DestinationPage* page) {
    return std::pair(page->sources_end, page);
  };
  if (!std::ranges::is_sorted(destinations, {}, get_key))
    std::ranges::sort(destinations, {}, get_key);
}

// Keeps the frames for one batch resident, and releases the consumed pages above them.
void SlidingRelocator::OnSourcesConsumed(Offset sources_end) {
  consumed_.begin = std::min(RoundUp(sources_end, spaces_.page_bytes()), consumed_.end);
  if (consumed_.size() < kReleaseStepBytes + ConcurrentCompactor::kMaxBatchBytes) return;
  const Offset kept_end = consumed_.begin + ConcurrentCompactor::kMaxBatchBytes;
  os::ReleasePages(engine_.shadow().subspan(kept_end, consumed_.end - kept_end));
  consumed_.end = kept_end;
}

std::byte* SlidingRelocator::TakeFrame(const DestinationPage& /*destination*/) {
  if (consumed_.empty()) return nullptr;
  consumed_.end -= spaces_.page_bytes();
  return &engine_.shadow()[consumed_.end];
}

}  // namespace lifeline

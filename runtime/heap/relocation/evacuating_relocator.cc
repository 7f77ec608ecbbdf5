

#include "runtime/heap/relocation/evacuating_relocator.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"
#include "runtime/os/userfaultfd.h"

namespace lifeline {

void EvacuatingRelocator::Prepare(EvacuationPlan plan) {
  DCHECK(std::ranges::all_of(plan.moves, &Move::packs));
  plan_ = std::move(plan);
  engine_.BeginRelocation(std::move(plan_.moves), PageBuilder::kNoYoungObjects,
                          plan_.runs_in_pause);
  if (engine_.is_concurrent()) MoveDestinationsToShadow();
  remembered_set_.RefineConcurrently(plan_.stale_slots);
}

std::vector<Extent> EvacuatingRelocator::GetDestinationRuns() const {
  std::vector<Extent> runs;
  for (const DestinationPage& destination : engine_.destinations()) {
    AppendExtent(runs, {destination.page, destination.page + spaces_.page_bytes()});
  }
  return runs;
}

std::vector<Offset> EvacuatingRelocator::MoveToShadow(std::span<const Extent> runs) {
  const os::Bytes shadow = engine_.shadow();
  std::vector<os::PageRange> ranges;
  std::vector<Offset> refused;
  for (const Extent run : runs) {
    ranges.push_back({&shadow[run.begin], spaces_.base() + run.begin, run.size()});
  }
  if (runs.empty()) return refused;
  // UFFDIO_MOVE needs a registered destination. It is unregistered again at once, because pages are
  // built in the shadow range with plain stores.
  if (mover_.can_move() && mover_.RegisterRange(shadow)) {
    mover_.MovePages(
        ranges, [&](std::byte* to, std::byte* /*from*/) { refused.push_back(to - shadow.data()); });
    mover_.UnregisterRange(shadow);
    return refused;
  }
  for (const Extent run : runs) {
    for (Offset page = run.begin; page < run.end; page += spaces_.page_bytes())
      refused.push_back(page);
  }
  return refused;
}

// The destinations must be missing at the flip. Those that cannot be moved away are released.
void EvacuatingRelocator::MoveDestinationsToShadow() {
  std::vector<Extent> refused;
  for (const Offset page : MoveToShadow(GetDestinationRuns())) {
    AppendExtent(refused, {page, page + spaces_.page_bytes()});
  }
  for (const Extent run : refused) {
    if (!os::ReleasePages(spaces_.reservation.GetBytes(run))) engine_.FallBackToPause();
  }
}

bool EvacuatingRelocator::TryFlip() {
  if (!engine_.TryBeginFlip()) return false;
  engine_.UpdateRoots();
  UpdateStaleSlots();
  MoveKeptPagesToShadow();
  if (engine_.is_concurrent() && !engine_.TryRegisterDestinations(GetDestinationRuns())) {
    RestoreKeptPages();
  }
  engine_.BeginDelivery(spaces_.base(), *this);
  return true;
}

// A slot may be updated more than once here, and again when its page is built. That is harmless,
// because no new address of an evacuation is also an old one.
void EvacuatingRelocator::UpdateStaleSlots() {
  remembered_set_.FinishInPause(plan_.stale_slots);
  const PageBuilder& builder = engine_.builder();
  PrefetchQueue<Offset> queue;
  for (const Offset slot : plan_.stale_slots) {
    if (queue.full()) builder.UpdateSlotInPlace(queue.Pop());
    queue.Push(spaces_.base() + slot, slot);
  }
  while (!queue.empty()) builder.UpdateSlotInPlace(queue.Pop());
}

// A page that the kernel does not move is updated in this pause instead.
void EvacuatingRelocator::MoveKeptPagesToShadow() {
  const std::span<const Extent> runs = plan_.concurrently_updated_pages;
  if (runs.empty()) return;
  const std::vector<DestinationPage> kept_pages = engine_.builder().DescribeKeptPages(runs);
  std::vector<Offset> refused;
  if (engine_.is_concurrent()) refused = MoveToShadow(runs);
  std::ranges::sort(refused);
  for (const DestinationPage& kept : kept_pages) {
    if (std::ranges::binary_search(refused, kept.page)) {
      engine_.builder().UpdateReferences(kept, spaces_.base() + kept.page);
    } else {
      engine_.AddKeptPage(kept);
    }
  }
}

// Delivery in the pause expects the kept pages in the heap.
void EvacuatingRelocator::RestoreKeptPages() {
  for (const DestinationPage& destination : engine_.destinations()) {
    if (!destination.is_whole_page) continue;
    std::memcpy(spaces_.base() + destination.page, &engine_.shadow()[destination.page],
                spaces_.page_bytes());
  }
}

uint64_t EvacuatingRelocator::FinishRelocation() {
  engine_.FinishDelivery();
  for (const Extent run : GetDestinationRuns()) spaces_.moving.MarkMature(run);
  engine_.MoveMarkBits();
  spaces_.moving.FreePages(plan_.evacuated_pages);
  Reset();
  return 0;  // Black objects stay where they are.
}

void EvacuatingRelocator::AbandonRelocation() {
  spaces_.moving.FreePages(GetDestinationRuns());
  Reset();
}

void EvacuatingRelocator::Reset() {
  remembered_set_.Reset();
  engine_.Reset();
  plan_ = {};
}

}  // namespace lifeline

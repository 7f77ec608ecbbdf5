

#include "runtime/heap/marking/marker.h"

#include <array>
#include <utility>

#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/marking/mark_loop.h"
#include "runtime/heap/marking/weak_slots.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {
namespace {

// The MarkWork of a single thread. It copies the stack's top, which can then stay in a register.
struct SerialWork {
  bool HasNext(uint64_t scanned_bytes) const {
    return top != bottom && scanned_bytes <= budget.bytes;
  }
  Offset PopObject() { return *--top; }
  void MarkAndPush(Offset object) {
    *top = object;
    top += MarkBitmap::MarkStart(blocks, object);
  }
  void SetLiveWords(Offset object, uint32_t bytes) { marks.SetLiveWords(blocks, object, bytes); }
  bool TryDeferScan(Offset object, uint32_t bytes) {
    if (!budget.defers_large_objects || bytes <= budget.bytes) return false;
    *top++ = object;
    deferred_bytes += bytes;
    return true;
  }

  MarkBitmap& marks;
  Offset* top;
  const Offset* bottom = nullptr;
  Marker::Budget budget = {};
  uint64_t deferred_bytes = 0;
  MarkBitmap::Block* blocks = marks.blocks();
};

}  // namespace

Marker::Marker(const HeapReservation& reservation, MarkBitmap& marks, uint64_t heap_limit)
    : base_(reservation.base()), marks_(marks), stack_(heap_limit, ObjectModel::kMinObjectBytes) {}

void Marker::MarkRoots(std::span<const Ref> roots) {
  SerialWork work{marks_, stack_.top()};
  for (const Ref root : roots) work.MarkAndPush(ToOffset(root));
  stack_.set_top(work.top);
}

void Marker::ScanCards(std::span<const Extent> cards) {
  SerialWork work{marks_, stack_.top()};
  // Old objects mostly refer to old ones. Those targets are filtered out with no branch and no
  // store to the bitmap, so that many of the bitmap's cache misses overlap.
  std::array<Offset, 256> unmarked;
  size_t unmarked_count = 0;
  const auto push_unmarked = [&] {
    for (const Offset target : std::span(unmarked).first(std::exchange(unmarked_count, 0))) {
      work.MarkAndPush(target);
    }
  };
  ForEachMarkedSlot(base_, marks_, cards, [&](Offset holder, Offset slot) {
    if (SkipWeakSlot(base_, marks_, holder, slot - holder)) return;
    const Offset target = LoadWord(base_, slot);
    unmarked[unmarked_count] = target;
    unmarked_count += marks_.IsMarked(target) ? 0 : 1;
    if (unmarked_count == unmarked.size()) push_unmarked();
  });
  push_unmarked();
  stack_.set_top(work.top);
}

uint64_t Marker::Drain(Budget budget) {
  SerialWork work{marks_, stack_.top(), stack_.bottom(), budget};
  const uint64_t scanned_bytes = MarkLoop(base_, marks_, work).Run();
  stack_.set_top(work.top);
  return scanned_bytes - work.deferred_bytes;
}

ParallelMarkingResult Marker::DrainInParallel(uint32_t helper_count) {
  return MarkInParallel(base_, marks_, stack_, helper_count);
}

}  // namespace lifeline

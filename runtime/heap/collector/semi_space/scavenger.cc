#include "runtime/heap/collector/semi_space/scavenger.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "lifeline/class_layout.h"
#include "lifeline/statistics.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/heap/collector/copying.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/os/check.h"

namespace lifeline {

Scavenger::Scavenger(const CollectorContext& context)
    : context_(context),
      base_(context.spaces.reservation.base()),
      movable_(context.spaces.moving.range()),
      evacuation_stats_(context.spaces.reservation, context.counters),
      stack_(context.options.heap_limit, sizeof(Ref)) {}

[[gnu::always_inline]] inline void Scavenger::MarkAndPushSlots(Offset object) {
  const std::byte* const address = base_ + object;
  Offset* top = stack_.top();
  const uint32_t bytes = ForEachObjectSlot(base_, address, [&](uint32_t offset) {
    // A branch-free push: the entry stays on the stack only if the slot is not null.
    *top = object + offset;
    top += LoadWord(address, offset) != 0 ? 1 : 0;
  });
  stack_.set_top(top);
  spaces_.marks.MarkObject(object, bytes);
  marked_bytes_ += bytes;
}

[[gnu::always_inline]] inline Offset Scavenger::Visit(Offset object) {
  std::byte* const address = base_ + object;
  const bool movable = movable_.Contains(object);
  if (movable) {
    const LockWord word(LoadWord(address, kLockWordOffset));
    if (word.IsForwarded()) return word.forwarding_address();
  }
  if (spaces_.marks.IsMarked(object)) return object;
  const uint32_t bytes = GetObjectSize(base_, address);
  if (const Offset copy = movable ? to_space_->Allocate(bytes) : 0) {
    std::memcpy(base_ + copy, address, bytes);
    // Relaxed order suffices, because all mutators are suspended.
    LockWord::GetAtomic(address).store(LockWord::MakeForwarded(copy).bits(),
                                       std::memory_order_relaxed);
    evacuation_stats_.CountCopy(std::exchange(object, copy), bytes);
  }
  MarkAndPushSlots(object);
  return object;
}

void Scavenger::Drain() {
  PrefetchQueue<Edge> queue;
  while (true) {
    while (!stack_.empty() && !queue.full()) {
      const Offset slot = stack_.Pop();
      const Offset target = LoadWord(base_, slot);
      queue.Push(base_ + target, {slot, target});
    }
    if (queue.empty()) break;
    const Edge edge = queue.Pop();
    *spaces_.reservation.At<Offset>(edge.slot) = Visit(edge.target);
  }
  context_.counters.Add(&Statistics::bytes_marked, std::exchange(marked_bytes_, 0));
}

Ref Scavenger::KeepAlive(Ref object) { return Ref{Visit(ToOffset(object))}; }

Ref Scavenger::FindSurvivor(Ref object) {
  if (spaces_.marks.IsMarked(ToOffset(object))) return object;
  const LockWord word(LoadWord(base_ + ToOffset(object), kLockWordOffset));
  return word.IsForwarded() ? Ref{word.forwarding_address()} : Ref::kNull;
}

void Scavenger::Collect(Cycle& cycle, ToSpace& to_space) {
  DCHECK(context_.host.IsInPause());
  to_space_ = &to_space;
  cycle.BeginBlackAllocation(/*above_live_pages=*/false);
  spaces_.ClearMarks();
  for (const Offset object : context_.pins.CopyObjects()) {
    if (!spaces_.marks.IsMarked(object)) MarkAndPushSlots(object);
  }
  UpdateRoots(context_, [this](Offset root) { return Visit(root); });
  Drain();
  context_.host.weak_table().BlockAccess();
  context_.host.weak_table().ProcessEntries(*this);
  to_space.Finish();

  spaces_.SweepImmovableSpaces(cycle.record());
  const PageLiveness liveness = spaces_.moving.ComputePageLiveness();
  evacuation_stats_.Report(cycle, liveness);
  spaces_.pool.CommitCopyReserve();
  spaces_.moving.FreeDeadPages(liveness);
  for (const Extent pages : spaces_.pool.FindUsedRuns(spaces_.moving.used_range())) {
    spaces_.moving.MarkMature(pages);
  }
}

}  // namespace lifeline

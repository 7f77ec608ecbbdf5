#pragma once

// Iteration over the objects and reference slots in a part of the heap. A `slot` is the heap offset
// of a reference, and its `holder` is the object that contains it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lifeline/class_layout.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/heap/object/binding.h"
#include "runtime/os/check.h"

namespace lifeline {

// Calls `visit(slot)` for each slot of `object` that a store which dirtied `cards` may have
// changed.
template <typename Visit>
void ForEachSlotOnCards(const std::byte* base, Offset object, Extent cards, Visit visit) {
  DCHECK(object < cards.end);
  const std::byte* const address = base + object;
  const ObjectModel::Layout& layout = GetObjectLayout(base, address);
  const auto visit_offset = [&](uint32_t offset) { visit(object + offset); };
  if (ObjectModel::MustScanWholeObject(layout, object >= cards.begin)) {
    ObjectModel::ForEachSlot(layout, address, visit_offset);
  } else {
    const uint32_t begin = cards.begin - std::min(cards.begin, object);
    const uint32_t end = std::min(ObjectModel::GetSize(layout, address), cards.end - object);
    ObjectModel::ForEachSlotInRange(layout, begin, end, visit_offset);
  }
}

// Calls `visit(holder, slot)` for the slots that ForEachSlotOnCards gives for each marked object
// that overlaps `extents`. It finds objects by their mark bits, because dead ones hold stale
// references.
template <typename Visit>
[[gnu::flatten]] void ForEachMarkedSlot(const std::byte* base, const MarkBitmap& marks,
                                        std::span<const Extent> extents, Visit visit) {
  struct PendingObject {
    Offset object;
    const Extent* extent;
  };
  PrefetchQueue<PendingObject> queue;
  // The slots of many objects are visited in one loop, so that only its end is mispredicted.
  constexpr size_t kBatchSize = 256;
  std::array<Offset, kBatchSize + ObjectModel::kMaxListedSlots> holders;
  std::array<Offset, kBatchSize + ObjectModel::kMaxListedSlots> slots;
  size_t slot_count = 0;
  const auto visit_batch = [&] {
    for (size_t i = 0; i < slot_count; ++i) visit(holders[i], slots[i]);
    slot_count = 0;
  };
  const auto scan_next_object = [&] {
    const PendingObject next = queue.Pop();
    const ObjectModel::Layout& layout = GetObjectLayout(base, base + next.object);
    if (ObjectModel::HasListedSlots(layout) && next.object >= next.extent->begin) [[likely]] {
      std::fill_n(&holders[slot_count], ObjectModel::kMaxListedSlots, next.object);
      slot_count += ObjectModel::ListSlots(layout, next.object, &slots[slot_count]);
      if (slot_count > kBatchSize) visit_batch();
    } else {
      visit_batch();
      ForEachSlotOnCards(base, next.object, *next.extent,
                         [&](Offset slot) { visit(next.object, slot); });
    }
  };
  for (const Extent& extent : extents) {
    const auto enqueue_object = [&](Offset object) {
      if (queue.full()) scan_next_object();
      queue.Push(base + object, {object, &extent});
    };
    if (const Offset object = marks.FindObjectSpanning(extent.begin)) enqueue_object(object);
    marks.ForEachObject(extent, enqueue_object);
  }
  while (!queue.empty()) scan_next_object();
  visit_batch();
}

template <typename Visit>
void ForEachMarkedSlot(const std::byte* base, const MarkBitmap& marks, Extent extent, Visit visit) {
  ForEachMarkedSlot(base, marks, std::span(&extent, 1), visit);
}

// Parses newly allocated memory, which has no mark bits, and calls `visit(object, bytes)` for each
// object that starts in `extent`. No thread may be allocating there. Returns `extent.end`, or the
// end of the last object if that is higher.
template <typename Visit>
Offset ForEachNewObject(const std::byte* base, Extent extent, Visit visit) {
  DCHECK(extent.begin % kObjectAlignment == 0);
  Offset object = extent.begin;
  while (object < extent.end) {
    uint32_t bytes = kObjectAlignment;
    if (!ObjectModel::IsGap(base + object)) {
      bytes = GetObjectSize(base, base + object);
      DCHECK(bytes >= ObjectModel::kMinObjectBytes);
      visit(object, bytes);
    }
    object += bytes;
  }
  return object;
}

// Calls `visit(slot)` for each slot of the objects that ForEachNewObject finds in `extents`.
template <typename Visit>
void ForEachNewSlot(const std::byte* base, std::span<const Extent> extents, Visit visit) {
  constexpr size_t kPrefetchDistance = 8;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (i + kPrefetchDistance < extents.size()) {
      __builtin_prefetch(base + extents[i + kPrefetchDistance].begin);
    }
    ForEachNewObject(base, extents[i], [&](Offset object, uint32_t /*bytes*/) {
      ForEachObjectSlot(base, base + object, [&](uint32_t offset) { visit(object + offset); });
    });
  }
}

}  // namespace lifeline

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/heap/marking/weak_slots.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {

// The work list of one marking thread.
template <typename Work>
concept MarkWork = requires(Work& work, Offset object, uint32_t bytes, uint64_t scanned_bytes) {
  // Whether to take another object, once this many bytes have been scanned.
  { work.HasNext(scanned_bytes) } -> std::same_as<bool>;
  { work.PopObject() } -> std::same_as<Offset>;
  // Sets the object's start bit and adds it to the list, unless it is marked already.
  work.MarkAndPush(object);
  work.SetLiveWords(object, bytes);
  // Whether the list has taken the object back unscanned, because it is too large for the budget.
  { work.TryDeferScan(object, bytes) } -> std::same_as<bool>;
};

// The inner loop of marking. It prefetches one batch of objects while it scans the previous one. A
// scan only lists slots, and one loop then follows them all, so that hardly any branch depends on
// an object's class.
template <MarkWork Work>
class MarkLoop {
 public:
  MarkLoop(std::byte* base, const MarkBitmap& marks, Work& work)
      : base_(base), marks_(marks), blocks_(marks.blocks()), work_(work) {}

  // Scans objects for as long as the work list supplies any, and returns their bytes.
  [[gnu::always_inline]] uint64_t Run() {
    std::array<Offset, 2 * kBatchSize> batches;
    // One half is for the listed slots of a batch, and the other for the slots of other objects.
    std::array<Offset, 2 * kMaxSlotsPerBatch> slots;
    std::span<Offset> prefetched(batches.data(), 0);
    uint64_t scanned_bytes = 0;
    while (true) {
      Offset* const next = batches.data() + (prefetched.data() == batches.data() ? kBatchSize : 0);
      size_t count = 0;
      for (; count < kBatchSize && work_.HasNext(scanned_bytes); ++count) {
        next[count] = work_.PopObject();
        PrefetchObject(base_ + next[count]);
      }
      if (count == 0 && prefetched.empty()) return scanned_bytes;
      Offset* end = slots.data();
      for (const Offset object : prefetched) scanned_bytes += ScanObject(object, slots.data(), end);
      FollowSlots({slots.data(), end});
      prefetched = {next, count};
    }
  }

 private:
  static constexpr size_t kBatchSize = 64;
  static constexpr size_t kMaxSlotsPerBatch = kBatchSize * ObjectModel::kMaxListedSlots;

  // Appends the object's slots to [slots, end), and returns its size.
  [[gnu::always_inline]] uint32_t ScanObject(Offset object, Offset* slots, Offset*& end) {
    std::byte* const address = base_ + object;
    ObjectModel::ClearNewBit(address);
    const ObjectModel::Layout& layout = GetObjectLayout(base_, address);
    const uint32_t bytes = ObjectModel::GetSize(layout, address);
    if (ObjectModel::HasListedSlots(layout)) [[likely]] {
      end += ObjectModel::ListSlots(layout, object, end);
    } else {
      if (work_.TryDeferScan(object, bytes)) return bytes;
      ObjectModel::ForEachSlot(layout, address, [&](uint32_t offset) {
        if (SkipWeakSlot(base_, marks_, object, offset)) return;
        // Null slots are dropped without a branch: long arrays are often half null, in no pattern.
        *end = object + offset;
        end += LoadWord(address, offset) != 0 ? 1 : 0;
        if (end >= slots + kMaxSlotsPerBatch) [[unlikely]] {
          FollowSlots({slots, std::exchange(end, slots)});
        }
      });
    }
    work_.SetLiveWords(object, bytes);
    return bytes;
  }

  // Replaces each slot with its target, so that the targets' mark bits can be prefetched first.
  [[gnu::always_inline]] void FollowSlots(std::span<Offset> slots) {
    for (Offset& slot : slots) {
      slot = LoadWord(base_, slot);
      __builtin_prefetch(blocks_ + MarkBitmap::GetBlockIndex(slot), 1);
    }
    for (const Offset target : slots) work_.MarkAndPush(target);
  }

  std::byte* const base_;
  const MarkBitmap& marks_;
  const MarkBitmap::Block* const blocks_;
  Work& work_;
};

}  // namespace lifeline

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "lifeline/round_up.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/object/object_layout.h"

namespace lifeline {

// The inline part of the native binding: ART's object layout. ObjectModelContract in binding.h
// says what each member must do.
struct NativeObjectModel {
  using Layout = ObjectLayout;

  static constexpr uint32_t kMinObjectBytes = kHeaderBytes;
  static constexpr uint32_t kMaxListedSlots = ObjectLayout::kMaxListedSlots;
  static constexpr uint32_t kNewBit = lifeline::kNewBit;
  static constexpr uint32_t kCardShift = lifeline::kCardShift;
  static constexpr Card kCleanCard = Card::kClean;
  static constexpr Card kDirtyCard = Card::kDirty;

  static uint32_t LoadClassWord(const std::byte* object) {
    return LoadWord(object, kClassWordOffset);
  }

  static const Layout& GetLayout(const std::byte* base, uint32_t class_word) {
    return *reinterpret_cast<const Layout*>(base + class_word);
  }

  static uint32_t GetSize(const Layout& layout, const std::byte* object) {
    const uint32_t length = LoadWord(object, layout.length_offset);
    // A string's length word is twice its length, plus 1 if each character takes two bytes.
    const uint32_t flag = layout.kind == LayoutKind::kString ? 1 : 0;
    const uint32_t element_count = length >> flag << (length & flag);
    return RoundUp(layout.bytes + element_count * layout.element_bytes, kObjectAlignment);
  }

  // Allocation buffers start out zeroed, and no class word is 0.
  static bool IsGap(const std::byte* address) { return LoadClassWord(address) == 0; }

  template <typename Visit>
  [[gnu::always_inline]] static uint32_t ForEachSlot(const Layout& layout, const std::byte* object,
                                                     Visit&& visit) {
    if (layout.kind == LayoutKind::kPlain) [[likely]] {
      for (uint64_t bits = layout.slot_bitmap; bits != 0; bits &= bits - 1) {
        visit(static_cast<uint32_t>(kHeaderBytes + sizeof(Ref) * std::countr_zero(bits)));
      }
      return layout.bytes;
    }
    const uint32_t bytes = GetSize(layout, object);
    if (layout.kind == LayoutKind::kReferenceArray) {
      // The padding after an odd number of elements is visited as a null reference.
      for (uint32_t offset = layout.bytes; offset < bytes; offset += sizeof(Ref)) visit(offset);
    } else if (layout.kind == LayoutKind::kWide) {
      for (const uint32_t offset : layout.info->references) visit(offset);
    }
    return bytes;
  }

  template <typename Visit>
  static void ForEachSlotInRange(const Layout& layout, uint32_t begin, uint32_t end,
                                 Visit&& visit) {
    if (layout.kind == LayoutKind::kPlain) {
      for (uint64_t bits = layout.slot_bitmap; bits != 0; bits &= bits - 1) {
        const uint32_t offset = kHeaderBytes + sizeof(Ref) * std::countr_zero(bits);
        if (offset >= begin && offset < end) visit(offset);
      }
    } else if (layout.kind == LayoutKind::kReferenceArray) {
      for (uint32_t offset = std::max(begin, layout.bytes); offset < end; offset += sizeof(Ref)) {
        visit(offset);
      }
    } else if (layout.kind == LayoutKind::kWide) {
      const std::vector<uint32_t>& offsets = layout.info->references;
      auto offset = std::ranges::lower_bound(offsets, begin);
      for (; offset != offsets.end() && *offset < end; ++offset) visit(*offset);
    }
  }

  static bool HasListedSlots(const Layout& layout) {
    return layout.listed_count != ObjectLayout::kUnlisted;
  }

  [[gnu::always_inline]] static uint32_t ListSlots(const Layout& layout, Offset object,
                                                   Offset* slots) {
    const std::array offsets = layout.listed_offsets;
    for (size_t i = 0; i < kMaxListedSlots; ++i) slots[i] = object + offsets[i];
    return layout.listed_count;
  }

  // A store to a field dirties the card of the header, and a store to an element that of the slot.
  static bool MustScanWholeObject(const Layout& layout, bool is_header_on_cards) {
    return layout.kind != LayoutKind::kReferenceArray && is_header_on_cards;
  }

  // Weak references are entries of the WeakTable, so no object has a weak slot.
  static bool IsWeakSlot(const std::byte* /*base*/, Offset /*holder*/, uint32_t /*offset*/) {
    return false;
  }
  static void DiscoverReference(Offset /*holder*/) {}

  [[gnu::always_inline]] static void ClearNewBit(std::byte* object) {
    if ((LoadWord(object, kLockWordOffset) & kNewBit) == 0) return;
    // Relaxed: no thread tests the bit again before the remark pause.
    LockWord::GetAtomic(object).fetch_and(~kNewBit, std::memory_order_relaxed);
  }

  static uint32_t FindIdentityHash(std::byte* object) {
    // Relaxed, here and below: the hash is the only data that is read, and it never changes.
    const LockWord word(LockWord::GetAtomic(object).load(std::memory_order_relaxed));
    return word.state() == LockWord::State::kHash ? word.payload() : 0;
  }

  // A locked object has no room for a hash, and is not inflated for one.
  template <typename NextRandom>
  static void TryAssignIdentityHash(std::byte* object, NextRandom&& next_random) {
    uint32_t bits = LockWord::GetAtomic(object).load(std::memory_order_relaxed);
    if (!LockWord(bits).IsUnlocked()) return;
    const uint32_t hash = LockWord::MakeHash(next_random());
    LockWord::GetAtomic(object).compare_exchange_strong(
        bits, LockWord(bits).WithState(LockWord::State::kHash, hash).bits());
  }
};

}  // namespace lifeline

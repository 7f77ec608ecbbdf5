#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// Computes each object's new address without a forwarding pointer in the object. The table has one
// entry for each block of the mark bitmap, which selects one of three methods: add a constant,
// count the live words before the object, or, if several moves share the block, index a list.
class ForwardingTable {
 public:
  ForwardingTable(const MarkBitmap& marks, Extent space);

  // The mark bits of the moves' sources must not change until RemoveMoves.
  void AddMoves(std::span<const Move> moves);
  // `moves` are all that have been added.
  void RemoveMoves(std::span<const Move> moves);
  void Trim() {
    DCHECK(bounding_range_.empty());
    os::DiscardPages(entries_.bytes());
  }

  // A quick filter. It is true for every object that moves, and false for most others.
  bool MayMove(Offset object) const { return bounding_range_.Contains(object); }

  Offset ComputeNewAddress(Offset object) const {
    DCHECK(MayMove(object));
    const uint32_t index = MarkBitmap::GetBlockIndex(object);
    const uint32_t entry = entries_[index];
    const uint32_t value = entry & ~kTagMask;
    if ((entry & kTagMask) == kShifted) return object + value;
    const MarkBitmap::Block& block = blocks_[index];
    const uint64_t below = GetMaskBelow(MarkBitmap::GetBitIndex(object));
    if ((entry & kTagMask) == kPacked) {
      return value + std::popcount(block.live & below) * MarkBitmap::kWord;
    }
    return listed_addresses_[(value >> kTagBits) + std::popcount(block.starts & below)];
  }

  // Accepts any reference, null included.
  Offset Forward(Offset object) const {
    return MayMove(object) ? ComputeNewAddress(object) : object;
  }

 private:
  // An entry's low bits are its tag. An entry of 0 is a shift by 0 bytes.
  static constexpr uint32_t kTagBits = 2;
  static constexpr uint32_t kTagMask = (1U << kTagBits) - 1;
  static constexpr uint32_t kShifted = 0;
  static constexpr uint32_t kPacked = 1;
  static constexpr uint32_t kListed = 2;

  void AddMove(const Move& move);
  // Returns the list of new addresses for a block. A new list holds the old addresses.
  Offset* GetOrCreateList(uint32_t block_index);

  const MarkBitmap::Block* blocks_;
  os::LazyArray<uint32_t> entries_;
  std::vector<Offset> listed_addresses_;
  Extent bounding_range_;
};

}  // namespace lifeline

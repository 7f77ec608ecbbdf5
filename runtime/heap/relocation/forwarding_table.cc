

#include "runtime/heap/relocation/forwarding_table.h"

#include <algorithm>

namespace lifeline {

ForwardingTable::ForwardingTable(const MarkBitmap& marks, Extent space)
    : blocks_(marks.blocks()),
      entries_(MarkBitmap::GetBlockIndex(space.end) + 1, "the forwarding table") {}

void ForwardingTable::AddMoves(std::span<const Move> moves) {
  for (const Move& move : moves) {
    if (move.IsIdentity()) continue;
    bounding_range_ = bounding_range_.empty()
                          ? move.from
                          : Extent{std::min(bounding_range_.begin, move.from.begin),
                                   std::max(bounding_range_.end, move.from.end)};
    AddMove(move);
  }
}

void ForwardingTable::AddMove(const Move& move) {
  constexpr uint32_t kWord = MarkBitmap::kWord;
  DCHECK((move.from.begin | move.from.end | move.to) % kWord == 0);
  const uint32_t shift = move.to - move.from.begin;
  Offset cursor = move.to;
  ForEachWord(move.from.begin / kWord, move.from.end / kWord, [&](uint32_t index, uint64_t mask) {
    const MarkBitmap::Block block = blocks_[index];
    // Where the block's first live word would go if this move began at the start of the block.
    const Offset origin = cursor - std::popcount(block.live & ~mask & (mask - 1)) * kWord;
    cursor += std::popcount(block.live & mask) * kWord;
    if ((block.starts & mask) == 0) return;
    if ((block.starts & ~mask) == 0) {
      entries_[index] = move.packs ? origin | kPacked : shift | kShifted;
      return;
    }
    Offset* const list = GetOrCreateList(index);
    for (uint64_t starts = block.starts & mask; starts != 0; starts &= starts - 1) {
      const uint64_t below = GetMaskBelow(std::countr_zero(starts));
      Offset& address = list[std::popcount(block.starts & below)];
      address = move.packs ? origin + std::popcount(block.live & below) * kWord : address + shift;
    }
  });
}

Offset* ForwardingTable::GetOrCreateList(uint32_t block_index) {
  if (entries_[block_index] == 0) {
    entries_[block_index] = static_cast<uint32_t>(listed_addresses_.size()) << kTagBits | kListed;
    for (uint64_t starts = blocks_[block_index].starts; starts != 0; starts &= starts - 1) {
      listed_addresses_.push_back(block_index * MarkBitmap::kBlockBytes +
                                  std::countr_zero(starts) * MarkBitmap::kWord);
    }
  }
  DCHECK((entries_[block_index] & kTagMask) == kListed);
  return &listed_addresses_[entries_[block_index] >> kTagBits];
}

void ForwardingTable::RemoveMoves(std::span<const Move> moves) {
  constexpr uint32_t kWord = MarkBitmap::kWord;
  for (const Move& move : moves) {
    if (move.IsIdentity()) continue;
    ForEachWord(move.from.begin / kWord, move.from.end / kWord, [this](uint32_t index, uint64_t) {
      // Testing first keeps the entries of dead blocks from becoming resident.
      if (entries_[index] != 0) entries_[index] = 0;
    });
  }
  listed_addresses_ = {};
  bounding_range_ = {};
}

}  // namespace lifeline

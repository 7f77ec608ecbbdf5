#include "runtime/heap/accounting/mark_bitmap.h"

#include <array>

#include "lifeline/round_up.h"
#include "runtime/os/pages.h"

namespace lifeline {

MarkBitmap::MarkBitmap(uint32_t reservation_bytes, uint32_t page_bytes)
    : page_bytes_(page_bytes),
      blocks_(GetBlockIndex(reservation_bytes) + 2, "the mark bitmap"),
      spanning_objects_(reservation_bytes / page_bytes + 1, "the page table") {
  blocks_[0].starts = 1;  // Marks null.
}

void MarkBitmap::SetLiveWordsOfLargeObject(Offset object, uint32_t bytes) {
  const Offset end = object + bytes;
  ForEachWord(object / kWord, end / kWord,
              [this](uint32_t i, uint64_t mask) { blocks_[i].live |= mask; });
  for (Offset page = RoundUp(object + 1, page_bytes_); page < end; page += page_bytes_) {
    spanning_objects_[page / page_bytes_] = {object, end};
  }
}

void MarkBitmap::Clear(Extent extent) {
  ForEachWord(extent.begin / kWord, extent.end / kWord, [this](uint32_t i, uint64_t mask) {
    // Skipping empty blocks keeps unused bitmap pages from becoming resident.
    if (blocks_[i].live == 0) return;
    blocks_[i].starts &= ~mask;
    blocks_[i].live &= ~mask;
  });
}

void MarkBitmap::Populate(Extent extent) {
  const size_t begin = GetBlockIndex(extent.begin) * sizeof(Block) / page_bytes_ * page_bytes_;
  os::PopulatePages(
      blocks_.bytes().first(GetBlockIndex(extent.end) * sizeof(Block)).subspan(begin));
}

uint32_t MarkBitmap::CountLiveBytes(Extent extent) const {
  uint32_t words = 0;
  ForEachWord(extent.begin / kWord, extent.end / kWord,
              [&](uint32_t i, uint64_t mask) { words += std::popcount(blocks_[i].live & mask); });
  return words * kWord;
}

void MarkBitmap::CountHoles(Extent blocks, HoleBytes& total) const {
  DCHECK(blocks.IsAligned(kBlockBytes));
  // Eroding each run of dead words removes the short runs. Dilating restores the others.
  const auto erode = [](uint64_t bits, int step) {
    bits &= bits >> step;
    return bits & bits >> 2 * step;
  };
  const auto dilate = [](uint64_t bits, int step) {
    bits |= bits << step;
    return bits | bits << 2 * step;
  };
  for (uint32_t i = GetBlockIndex(blocks.begin); i < GetBlockIndex(blocks.end); ++i) {
    const uint64_t eroded_dead = erode(~blocks_[i].live, 1);
    total.small_or_wide_bytes += std::popcount(dilate(eroded_dead, 1)) * kWord;
    total.wide += std::popcount(dilate(dilate(erode(eroded_dead, 4), 4), 1)) * kWord;
  }
}

void MarkBitmap::FindHoles(Extent blocks, uint32_t min_hole_bytes,
                           std::vector<Extent>& holes) const {
  DCHECK(blocks.IsAligned(kBlockBytes));
  DCHECK(std::has_single_bit(min_hole_bytes) && min_hole_bytes >= 2 * kWord &&
         min_hole_bytes <= 16 * kWord);
  // Keeps the bit of each word that is the last of `min_hole_bytes` consecutive dead bytes.
  const auto erode = [min_hole_bytes](uint64_t dead) {
    dead &= dead << 1;
    if (min_hole_bytes > 2 * kWord) dead &= dead << 2;
    if (min_hole_bytes > 4 * kWord) dead &= dead << 4;
    if (min_hole_bytes > 8 * kWord) dead &= dead << 8;
    return dead;
  };
  // An edge is the start or end of an eroded run. Edges are written two per iteration, even if the
  // second is invalid, because their number per block is unpredictable.
  constexpr int kEdgesPerIteration = 2;
  std::array<Offset, 1024> edges;
  size_t edge_count = 0;
  const auto flush_edge_pairs = [&] {
    for (size_t i = 0; i + 1 < edge_count; i += 2) {
      holes.push_back({edges[i] + kWord - min_hole_bytes, edges[i + 1]});
    }
    if (edge_count % 2 != 0) edges[0] = edges[edge_count - 1];
    edge_count %= 2;
  };
  uint64_t previous_dead = 0;
  for (Offset block_begin = blocks.begin; block_begin < blocks.end; block_begin += kBlockBytes) {
    const uint64_t dead = ~blocks_[GetBlockIndex(block_begin)].live;
    const uint64_t in_hole = erode(dead) | erode(dead << 32 | previous_dead >> 32) >> 32;
    previous_dead = dead;
    uint64_t bits = in_hole ^ (in_hole << 1 | edge_count % 2);
    Offset* out = &edges[edge_count];
    edge_count += std::popcount(bits);
    do {
#pragma GCC unroll kEdgesPerIteration
      for (int i = 0; i < kEdgesPerIteration; ++i, bits &= bits - 1) {
        *out++ = block_begin + kWord * std::countr_zero(bits | uint64_t{1} << 63);
      }
    } while (bits != 0);
    if (edge_count + 64 >= edges.size()) flush_edge_pairs();
  }
  edges[edge_count++] = blocks.end;
  flush_edge_pairs();
}

Offset MarkBitmap::SkipLiveBytes(Offset from, uint32_t bytes) const {
  uint32_t i = GetBlockIndex(from);
  uint64_t bits = blocks_[i].live & ~GetMaskBelow(GetBitIndex(from));
  int words = static_cast<int>(bytes / kWord);
  while (std::popcount(bits) <= words) {
    words -= std::popcount(bits);
    bits = blocks_[++i].live;
  }
  for (; words > 0; --words) bits &= bits - 1;
  return i * kBlockBytes + std::countr_zero(bits) * kWord;
}

Offset MarkBitmap::FindObjectSpanning(Offset offset) const {
  if (!IsLive(offset) || IsMarked(offset)) return 0;
  const uint32_t block_before_page = GetBlockIndex(offset & ~(page_bytes_ - 1)) - 1;
  uint32_t i = GetBlockIndex(offset);
  uint64_t starts = blocks_[i].starts & GetMaskBelow(GetBitIndex(offset));
  while (starts == 0 && i > block_before_page) starts = blocks_[--i].starts;
  if (starts == 0) return spanning_objects_[offset / page_bytes_].begin;
  return i * kBlockBytes + (63 - std::countl_zero(starts)) * kWord;
}

Offset MarkBitmap::FindBoundaryBefore(Offset offset) const {
  const Offset spanning_object = FindObjectSpanning(offset);
  return spanning_object != 0 ? spanning_object : offset;
}

Offset MarkBitmap::FindBoundaryAfter(Offset offset) const {
  // An object that extends a whole block into the next page is at least kBlockBytes long, so
  // `spanning_objects_` holds its end.
  const Offset next_page = RoundUp(offset, page_bytes_);
  const Offset limit = next_page + kBlockBytes;
  const Offset end = kWord * FindBit(offset / kWord, limit / kWord, [this](uint32_t i) {
                       return blocks_[i].starts | ~blocks_[i].live;
                     });
  return end < limit ? end : spanning_objects_[next_page / page_bytes_].end;
}

}  // namespace lifeline

#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "lifeline/class_layout.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// The result of marking, in two bits for each 8-byte word of the heap reservation: the start bit is
// set if a marked object starts at the word, and the live bit if a marked object covers it. Object
// sizes, live bytes, holes and forwarding addresses are all computed from these bits, without
// reading the heap. Only one thread at a time may write it.
class MarkBitmap {
 public:
  // The two bitmaps are interleaved, so that marking an object touches one cache line.
  struct Block {
    uint64_t starts;
    uint64_t live;
  };
  static constexpr uint32_t kWord = kObjectAlignment;
  static constexpr uint32_t kBlockBytes = 64 * kWord;

  MarkBitmap(uint32_t reservation_bytes, uint32_t page_bytes);

  static uint32_t GetBlockIndex(Offset offset) { return offset / kBlockBytes; }
  static uint32_t GetBitIndex(Offset offset) { return offset / kWord % 64; }
  Block* blocks() const { return blocks_.data(); }

  // Null is always marked, so the marker needs no null check.
  bool IsMarked(Offset object) const {
    return (blocks_[GetBlockIndex(object)].starts >> GetBitIndex(object) & 1) != 0;
  }
  bool IsLive(Offset word) const {
    return (blocks_[GetBlockIndex(word)].live >> GetBitIndex(word) & 1) != 0;
  }

  void MarkObject(Offset object, uint32_t bytes) {
    MarkStart(blocks(), object);
    SetLiveWords(blocks(), object, bytes);
  }
  // Sets the start bit of `object`: the first step of marking. `blocks` is blocks(), which the
  // caller keeps in a register. Returns 1 if the object was unmarked and otherwise 0, for use
  // without a branch, which would be unpredictable.
  static size_t MarkStart(Block* blocks, Offset object) {
    DCHECK(object % kWord == 0);
    uint64_t& starts = blocks[GetBlockIndex(object)].starts;
    const uint64_t before = starts;
    starts = before | uint64_t{1} << GetBitIndex(object);
    return ~before >> GetBitIndex(object) & 1;
  }
  // Sets the live bits of `object`: the second step of marking, once its size is known.
  void SetLiveWords(Block* blocks, Offset object, uint32_t bytes) {
    DCHECK(object % kWord == 0 && bytes % kWord == 0);
    if (bytes >= kBlockBytes) [[unlikely]] {
      return SetLiveWordsOfLargeObject(object, bytes);
    }
    // Both blocks are always written, because a branch on whether the object crosses into the next
    // block would be unpredictable.
    const uint64_t words = GetMaskBelow(bytes / kWord);
    Block* const block = blocks + GetBlockIndex(object);
    block[0].live |= words << GetBitIndex(object);
    block[1].live |= words >> 1 >> (63 - GetBitIndex(object));
  }
  void Clear(Extent extent);
  // Makes the part of the bitmap that describes `extent` resident, if the kernel supports that.
  void Populate(Extent extent);
  // Returns the bitmap's all-zero pages to the kernel.
  void Trim() { os::DiscardZeroPages(blocks_.bytes()); }

  uint32_t CountLiveBytes(Extent extent) const;
  // The bytes in holes of at least kSmall bytes, and in holes of at least kWide bytes.
  struct HoleBytes {
    static constexpr uint32_t kSmall = 4 * kWord;
    static constexpr uint32_t kWide = 16 * kWord;
    uint64_t small_or_wide_bytes = 0;
    uint64_t wide = 0;
  };
  // Adds the holes in `blocks`, which is block-aligned, to `total`. It omits a hole that reaches a
  // size threshold only by crossing a block boundary.
  void CountHoles(Extent blocks, HoleBytes& total) const;
  // Appends to `holes` the dead runs of at least `min_hole_bytes` (16, 32, 64 or 128) in `blocks`,
  // which is block-aligned.
  void FindHoles(Extent blocks, uint32_t min_hole_bytes, std::vector<Extent>& holes) const;
  // Returns the offset of the live word that has `bytes` of live words between `from` and itself.
  Offset SkipLiveBytes(Offset from, uint32_t bytes) const;
  // Returns the first marked object that starts in `extent`, or `extent.end` if there is none.
  Offset FindNextObject(Extent extent) const {
    return kWord * FindBit(extent.begin / kWord, extent.end / kWord,
                           [this](uint32_t i) { return blocks_[i].starts; });
  }
  // Returns the marked object that starts before `offset` and covers it, or 0 if there is none.
  Offset FindObjectSpanning(Offset offset) const;
  // If `offset` is inside a marked object, these return that object's start and its end,
  // respectively. Otherwise they return `offset`.
  Offset FindBoundaryBefore(Offset offset) const;
  Offset FindBoundaryAfter(Offset offset) const;
  Extent WidenToObjects(Extent extent) const {
    return {FindBoundaryBefore(extent.begin), FindBoundaryAfter(extent.end)};
  }
  Offset FindObjectEnd(Offset object) const {
    const Block block = blocks_[GetBlockIndex(object)];
    const uint64_t ends = (block.starts | ~block.live) >> 1 >> GetBitIndex(object);
    return ends != 0 ? object + kWord * (1 + std::countr_zero(ends))
                     : FindBoundaryAfter(object + kWord);
  }

  // Calls `visit(object)` for each marked object that starts in `extent`. It skips the objects that
  // are still on the mark stack, whose live bits are not set yet.
  template <typename Visit>
  void ForEachObject(Extent extent, Visit visit) const {
    ForEachWord(extent.begin / kWord, extent.end / kWord, [&](uint32_t i, uint64_t mask) {
      for (uint64_t bits = blocks_[i].starts & blocks_[i].live & mask; bits != 0;
           bits &= bits - 1) {
        visit(static_cast<Offset>(i * kBlockBytes + std::countr_zero(bits) * kWord));
      }
    });
  }
  // Calls `visit(run)` for each maximal run of words in `extent` whose live bit equals `live`.
  template <typename Visit>
  void ForEachRunWithLiveness(bool live, Extent extent, Visit visit) const {
    const uint64_t invert_mask = live ? 0 : ~uint64_t{0};
    ForEachRun(
        extent.begin / kWord, extent.end / kWord,
        [this, invert_mask](uint32_t i) { return blocks_[i].live ^ invert_mask; },
        [&](uint32_t begin_word, uint32_t end_word) {
          visit(Extent{begin_word * kWord, end_word * kWord});
        });
  }

 private:
  void SetLiveWordsOfLargeObject(Offset object, uint32_t bytes);

  uint32_t page_bytes_;
  os::LazyArray<Block> blocks_;
  // A crossing map: for each page, the object of at least kBlockBytes that extends into it from an
  // earlier page. Entries are never cleared, so one is valid only while the page's first word is
  // live and is not part of a smaller object.
  os::LazyArray<Extent> spanning_objects_;
};

}  // namespace lifeline

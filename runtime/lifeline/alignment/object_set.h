#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// A subset of the marked objects, stored as one bit at the start of each.
class ObjectSet {
 public:
  ObjectSet(const MarkBitmap& marks, uint32_t reservation_bytes)
      : marks_(marks),
        words_(MarkBitmap::GetBlockIndex(reservation_bytes) + 1, "a set of objects") {}

  // Replaces the contents with the objects that start in `extents`, which are sorted and disjoint.
  void Assign(std::vector<Extent> extents) {
    DCHECK(AreSortedAndDisjoint(extents));
    ForEachWordOfSet([this](uint32_t i, uint64_t /*mask*/) { words_[i] = 0; });
    extents_ = std::move(extents);
    ForEachWordOfSet(
        [this](uint32_t i, uint64_t mask) { words_[i] |= marks_.blocks()[i].starts & mask; });
    bounding_range_ =
        extents_.empty() ? Extent{} : Extent{extents_.front().begin, extents_.back().end};
  }
  void Trim() {
    Assign({});
    os::DiscardPages(words_.bytes());
  }
  std::span<const Extent> extents() const { return extents_; }

  bool Contains(Offset object) const {
    return bounding_range_.Contains(object) &&
           (words_[MarkBitmap::GetBlockIndex(object)] >> MarkBitmap::GetBitIndex(object) & 1) != 0;
  }
  void Remove(Offset object) {
    words_[MarkBitmap::GetBlockIndex(object)] &= ~(uint64_t{1} << MarkBitmap::GetBitIndex(object));
  }
  // Returns the first member in `extent`, or `extent.end` if there is none.
  Offset FindNext(Extent extent) const {
    return kWord * FindBit(extent.begin / kWord, extent.end / kWord,
                           [this](uint32_t i) { return words_[i]; });
  }

 private:
  static constexpr uint32_t kWord = MarkBitmap::kWord;

  template <typename Visit>
  void ForEachWordOfSet(Visit visit) {
    for (const Extent extent : extents_) {
      ForEachWord(extent.begin / kWord, extent.end / kWord, visit);
    }
  }

  const MarkBitmap& marks_;
  os::LazyArray<uint64_t> words_;
  std::vector<Extent> extents_;
  Extent bounding_range_;
};

}  // namespace lifeline

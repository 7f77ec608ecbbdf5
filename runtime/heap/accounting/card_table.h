#pragma once

#include <cstdint>
#include <vector>

#include "lifeline/fast_path.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// One byte for each card of the heap reservation. The write barrier dirties a card after each
// reference store. All extents here are aligned to cards.
class CardTable {
 public:
  static constexpr uint32_t kCardBytes = 1U << ObjectModel::kCardShift;

  explicit CardTable(uint32_t reservation_bytes)
      : cards_(reservation_bytes / kCardBytes + sizeof(uint64_t), "the card table") {}

  Card* data() const { return cards_.data(); }
  void MarkDirty(Offset offset) const {
    StoreOnce(data() + offset / kCardBytes, ObjectModel::kDirtyCard);
  }

  // Appends the ranges that the dirty cards of `pages` cover to `dirty`.
  void FindDirtyCards(Extent pages, std::vector<Extent>& dirty) const;
  // Also cleans those cards: an aged card is one that has moved from the table to such a list. If
  // mutators are running, a store whose card this cleans is visible only after the next handshake.
  void AgeCards(Extent pages, std::vector<Extent>& aged) const;
  void CleanCards(Extent pages) const;
  // Releases the table's all-zero pages. No mutator may be running.
  void Trim() const { os::DiscardZeroPages(cards_.bytes()); }

 private:
  template <bool kCleans>
  void AppendDirtyCards(Extent pages, std::vector<Extent>& dirty) const;

  os::LazyArray<Card> cards_;
};

}  // namespace lifeline

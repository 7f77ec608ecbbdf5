

#include "runtime/heap/accounting/card_table.h"

#include <cstring>

#include "runtime/os/check.h"

namespace lifeline {
namespace {

constexpr uint32_t kCardsPerGroup = sizeof(uint64_t);
constexpr auto kCleanByte = static_cast<uint8_t>(ObjectModel::kCleanCard);
constexpr uint64_t kOneInEachByte = 0x0101010101010101;
constexpr uint64_t kCleanGroup = kOneInEachByte * kCleanByte;
constexpr uint64_t kDirtyGroup = kOneInEachByte * static_cast<uint8_t>(ObjectModel::kDirtyCard);
constexpr uint64_t kMixedGroup = 1;

}  // namespace

template <bool kCleans>
void CardTable::AppendDirtyCards(Extent pages, std::vector<Extent>& dirty) const {
  DCHECK((pages.begin | pages.end) % kCardBytes == 0);
  const uint32_t end = pages.end / kCardBytes;
  for (uint32_t card = pages.begin / kCardBytes; card < end;) {
    uint32_t card_count = 1;
    bool is_dirty = false;
    // Most cards lie in long runs of equal ones, so it tests eight at a time where it can.
    uint64_t group = kMixedGroup;
    if (card % kCardsPerGroup == 0 && card + kCardsPerGroup <= end) {
      std::memcpy(&group, data() + card, kCardsPerGroup);
    }
    if (group == kCleanGroup || group == kDirtyGroup) {
      card_count = kCardsPerGroup;
      is_dirty = group != kCleanGroup;
    } else {
      is_dirty = LoadOnce(data() + card) == ObjectModel::kDirtyCard;
    }
    if (is_dirty) {
      if (kCleans) std::memset(data() + card, kCleanByte, card_count);
      AppendExtent(dirty, {card * kCardBytes, (card + card_count) * kCardBytes});
    }
    card += card_count;
  }
}

void CardTable::FindDirtyCards(Extent pages, std::vector<Extent>& dirty) const {
  AppendDirtyCards</*kCleans=*/false>(pages, dirty);
}

void CardTable::AgeCards(Extent pages, std::vector<Extent>& aged) const {
  AppendDirtyCards</*kCleans=*/true>(pages, aged);
}

void CardTable::CleanCards(Extent pages) const {
  DCHECK((pages.begin | pages.end) % kCardBytes == 0);
  std::memset(data() + pages.begin / kCardBytes, kCleanByte, pages.size() / kCardBytes);
}

}  // namespace lifeline



#include "runtime/heap/space/immune_space.h"

#include <algorithm>
#include <cstddef>

#include "lifeline/fast_path.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/os/check.h"

namespace lifeline {

ImmuneSpace::ImmuneSpace(const HeapReservation& reservation, const MarkBitmap& marks,
                         const CardTable& cards)
    : reservation_(reservation),
      marks_(marks),
      cards_(cards),
      range_{reservation.moving().begin, reservation.moving().begin} {}

void ImmuneSpace::GrowTo(Offset end, bool is_self_contained) {
  DCHECK(end >= range_.end && end % reservation_.page_bytes() == 0);
  const Extent added = {range_.end, end};
  range_.end = end;
  live_bytes_ += marks_.CountLiveBytes(added);
  cards_.CleanCards(added);
  if (is_self_contained) return;
  aged_cards_.push_back(added);
  ScanAgedCards();
}

void ImmuneSpace::ScanAgedCards() {
  if (aged_cards_.empty()) return;
  std::vector<Offset>& slots = mod_union_table_;
  const size_t sorted_count = slots.size();
  for (const Extent cards : aged_cards_) {
    ForEachMarkedSlot(reservation_.base(), marks_, cards, [&](Offset /*holder*/, Offset slot) {
      if (IsOutside(LoadWord(reservation_.base(), slot))) slots.push_back(slot);
    });
  }
  aged_cards_.clear();
  const auto first_added = slots.begin() + sorted_count;
  std::sort(first_added, slots.end());
  std::inplace_merge(slots.begin(), first_added, slots.end());
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
}

void ImmuneSpace::CopyOutgoingReferences(std::vector<Ref>& roots) {
  ScanAgedCards();
  // A slot that no longer points outside is dropped. A store that changes that dirties its card.
  std::erase_if(mod_union_table_, [&](Offset slot) {
    const Offset target = LoadWord(reservation_.base(), slot);
    if (IsOutside(target)) roots.push_back(Ref{target});
    return !IsOutside(target);
  });
}

void ImmuneSpace::VisitOutgoingReferences(const RootVisitor& visit) {
  if (range_.empty()) return;
  AgeCards();
  std::vector<Ref> references;
  CopyOutgoingReferences(references);
  visit(references);
  for (size_t i = 0; i < references.size(); ++i) {
    // Storing an unchanged value would still give this process a private copy of the page.
    Ref* const slot = reservation_.At<Ref>(mod_union_table_[i]);
    if (*slot != references[i]) StoreOnce(slot, references[i]);
  }
}

}  // namespace lifeline

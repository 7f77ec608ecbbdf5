#pragma once

#include <cstdint>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/heap/accounting/card_table.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {

// Boot images and the zygote space, which lie below the moving space. Their objects stay marked and
// are never collected. A collection writes to one only to update a reference to another space, so
// the pages stay shared between processes. Such outgoing references are roots: the mod-union table
// lists their slots, and dirty cards add to it. Callers hold the collection mutex.
class ImmuneSpace {
 public:
  ImmuneSpace(const HeapReservation& reservation, const MarkBitmap& marks, const CardTable& cards);

  Extent range() const { return range_; }
  uint64_t live_bytes() const { return live_bytes_; }

  // Extends the space to `end`, in a pause. Every object that it gains is marked. If
  // `is_self_contained`, those objects refer only to each other, and are not scanned.
  void GrowTo(Offset end, bool is_self_contained);

  // For concurrent marking: call AgeCards, then run a handshake, then call CopyOutgoingReferences.
  void AgeCards() { cards_.AgeCards(range_, aged_cards_); }
  void CopyOutgoingReferences(std::vector<Ref>& roots);
  // In a pause. `visit` may update the references.
  void VisitOutgoingReferences(const RootVisitor& visit);

 private:
  bool IsOutside(Offset target) const { return target >= range_.end; }
  void ScanAgedCards();

  const HeapReservation& reservation_;
  const MarkBitmap& marks_;
  const CardTable& cards_;
  Extent range_;
  uint64_t live_bytes_ = 0;
  std::vector<Extent> aged_cards_;
  std::vector<Offset> mod_union_table_;  // Slots, in ascending order.
};

}  // namespace lifeline

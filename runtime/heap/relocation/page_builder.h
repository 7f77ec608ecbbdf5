#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/card_table.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/relocation/forwarding_table.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// A page that a relocation must produce, with all that one thread needs to produce it alone.
struct DestinationPage {
  Offset page = 0;
  // The old offset of the first byte that this page takes from its first move.
  Offset source = 0;
  // The index of that move. It is unused if `is_whole_page`.
  uint32_t first_move = 0;
  // The exclusive upper bound of the source offsets that are read to build this page.
  Offset sources_end = 0;
  // If true, this is the page at `source` with its references updated, and nothing is copied.
  bool is_whole_page = false;

  // The object that extends into this page from the previous one, if the class word is not 0. Its
  // header is saved here, because the page that holds it reads as zeros once it has been moved.
  uint32_t spanning_class_word = 0;
  uint32_t spanning_object_bytes = 0;
  // The bytes of that object that lie before this page.
  uint32_t spanning_skipped_bytes = 0;
};

// Produces the contents of destination pages from a list of moves. CopyObjects and UpdateReferences
// are async-signal-safe, and many threads may call them at once.
class PageBuilder {
 public:
  // As `old_end`, it makes every survivor old.
  static constexpr Offset kNoYoungObjects = UINT32_MAX;

  PageBuilder(const HeapSpaces& spaces, const ForwardingTable& forwarding)
      : reservation_(spaces.reservation),
        marks_(spaces.marks),
        cards_(spaces.cards),
        forwarding_(forwarding) {}

  // `moves` must stay valid until the relocation ends. See SlidingPlan::old_end.
  void SetMoves(std::span<const Move> moves, Offset old_end) {
    moves_ = moves;
    old_end_ = old_end;
  }

  // These two read headers at their old addresses, so they are called before pages are unmapped.
  // Appends the pages that the moves from index `first_move` on fill.
  void AddDestinations(size_t first_move, std::vector<DestinationPage>& destinations) const;
  // Returns an entry for each page of `runs`, which stays where it is.
  std::vector<DestinationPage> DescribeKeptPages(std::span<const Extent> runs) const;

  // In the next two, the object with the old offset `x` is at `source_base + x`.
  // The hardware prefetcher does not predict a descending walk over the heap.
  void PrefetchSources(const DestinationPage& destination, const std::byte* source_base) const;
  // Copies the destination's objects into the page `buffer`, and updates their references. Returns
  // the bytes of the objects.
  uint32_t CopyObjects(const DestinationPage& destination, const std::byte* source_base,
                       std::byte* buffer) const;
  // Updates the references of a whole page, whose contents are at `contents`.
  void UpdateReferences(const DestinationPage& destination, std::byte* contents) const;
  // Updates the reference at `slot`, in an old object that does not move.
  void UpdateSlotInPlace(Offset slot) const {
    UpdateSlot(reservation_.At<std::byte>(slot), slot, old_end_);
  }

 private:
  // The part of one move that lies on one destination page.
  struct Segment {
    std::byte* contents;  // Where its bytes are now, already in their new order.
    Offset to;            // Where they will be in the heap.
    uint32_t bytes;
    // A reference to this offset or above is from an old to a young object.
    Offset young_begin;
  };

  // `slot_contents` will be at the heap offset `slot`. A reference from an old to a young object
  // must be on a dirty card at the next collection.
  void UpdateSlot(std::byte* slot_contents, Offset slot, Offset young_begin) const {
    Offset& reference = *reinterpret_cast<Offset*>(slot_contents);
    Offset target = reference;
    if (forwarding_.MayMove(target)) reference = target = forwarding_.ComputeNewAddress(target);
    if (target >= young_begin) cards_.MarkDirty(slot);
  }

  void SaveSpanningHeaders(std::span<DestinationPage> destinations) const;
  Segment MakeSegment(std::byte* contents, Offset to, uint32_t bytes) const;
  void CopyLiveWords(const std::byte* source_base, Offset source, std::byte* buffer,
                     uint32_t bytes) const;
  uint32_t UpdateSpanningObject(const DestinationPage& destination, const Segment& segment) const;
  uint32_t UpdateObject(const Segment& segment, uint32_t position) const;
  void UpdateShiftedObjects(const Segment& segment, Offset source) const;

  const HeapReservation& reservation_;
  const MarkBitmap& marks_;
  const CardTable& cards_;
  const ForwardingTable& forwarding_;
  std::span<const Move> moves_;
  Offset old_end_ = 0;
};

}  // namespace lifeline

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "lifeline/round_up.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"

namespace lifeline {

// Where the marked objects of one range of the heap go. No object crosses an end of `from`, so an
// object that spans pages always moves as a whole.
struct Move {
  Extent from;
  Offset to = 0;
  // The size of the destination range.
  uint32_t bytes = 0;
  // If true, the objects are placed back to back. Otherwise the range shifts as a whole, with its
  // dead gaps, and each page that a shift by whole pages covers is remapped instead of copied.
  bool packs = true;

  Offset to_end() const { return to + bytes; }
  bool IsIdentity() const { return to == from.begin && bytes == from.size(); }
};

// Lays the whole moving space out anew. Every marked object is in a move, and destinations may
// overlap sources.
struct SlidingPlan {
  std::vector<Move> moves;  // By ascending destination.
  // Objects that end up below this offset keep their mark bits, which makes them old. It does not
  // fall inside the destination of a move.
  Offset old_end = 0;
};

// Packs some objects into free pages, and leaves all others where they are. Every survivor keeps
// its mark bits.
struct EvacuationPlan {
  std::vector<Move> moves;  // By ascending destination. Each of them packs.
  // The relocation set: the pages that are free once the moves are done.
  std::vector<Extent> evacuated_pages;
  // Each slot in which a kept object referred to an evacuee at the end of marking is covered by one
  // of these two. The listed slots are updated in the flip pause. The pages are made missing and
  // updated concurrently; no move reads from them.
  std::vector<Offset> stale_slots;
  std::vector<Extent> concurrently_updated_pages;
  // Whether to copy in the flip pause, because the page faults would cost more than the copying.
  bool runs_in_pause = false;
};

// What a mark-compact collection does with the moving space.
using RelocationPlan = std::variant<SlidingPlan, EvacuationPlan>;

// Whether carrying out `moves` would change the address of no object.
inline bool MovesNothing(std::span<const Move> moves) {
  return std::ranges::all_of(moves, &Move::IsIdentity);
}

// Appends moves whose destinations follow one another, starting at `begin`.
class RelocationPlanBuilder {
 public:
  RelocationPlanBuilder(const MarkBitmap& marks, uint32_t page_bytes, std::vector<Move>& moves,
                        Offset begin)
      : marks_(marks), page_bytes_(page_bytes), moves_(moves), cursor_(begin) {}

  // The end of the last destination.
  Offset cursor() const { return cursor_; }
  // Returns the bytes that ShiftPages(from) would leave unused after the cursor.
  uint32_t GetGapBefore(Extent from) const { return (from.begin - cursor_) % page_bytes_; }

  void PackObjects(Extent from);
  // Shifts `from` by a whole number of pages.
  void ShiftPages(Extent from);
  void StartPage() { cursor_ = RoundUp(cursor_, page_bytes_); }

 private:
  const MarkBitmap& marks_;
  uint32_t page_bytes_;
  std::vector<Move>& moves_;
  Offset cursor_;
};

}  // namespace lifeline

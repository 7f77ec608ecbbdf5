#include "runtime/lifeline/default/placement.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "lifeline/fast_path.h"
#include "lifeline/round_up.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

// Assigns destinations to evacuees by bump allocation from free pages.
class Placer {
 public:
  Placer(HeapSpaces& spaces, uint64_t bytes)
      : spaces_(spaces), marks_(spaces.marks), unplaced_bytes_(bytes) {}

  bool TryPlaceRun(Extent run) {
    uint32_t live = marks_.CountLiveBytes(run);
    while (live > GetRemainingBytes(buffer_)) {
      const Offset cut =
          marks_.FindBoundaryBefore(marks_.SkipLiveBytes(run.begin, GetRemainingBytes(buffer_)));
      const uint32_t fitting = marks_.CountLiveBytes({run.begin, cut});
      AddMove({run.begin, cut}, fitting);
      live -= fitting;
      run.begin = cut;
      if (!RefillBuffer(marks_.FindObjectEnd(cut) - cut)) return false;
    }
    AddMove(run, live);
    return true;
  }

  // Frees the pages that received no object, and returns the moves by ascending destination.
  std::vector<Move> Finish(bool placed_all) {
    if (!placed_all) moves_.clear();
    if (!std::ranges::is_sorted(moves_, {}, &Move::to)) std::ranges::sort(moves_, {}, &Move::to);
    std::vector<Extent> filled;
    for (const Move& move : moves_) AppendExtent(filled, {move.to, move.to_end()});
    NormalizeExtents(allocated_pages_);
    spaces_.moving.FreePages(SubtractExtents(
        allocated_pages_, RoundOutToPages(filled, spaces_.reservation.page_bytes())));
    return std::move(moves_);
  }

 private:
  void AddMove(Extent from, uint32_t bytes) {
    if (bytes == 0) return;
    DCHECK(bytes <= GetRemainingBytes(buffer_));
    moves_.push_back(
        {.from = from, .to = BumpAllocate(buffer_, bytes), .bytes = bytes, .packs = true});
    unplaced_bytes_ -= bytes;
  }

  bool RefillBuffer(uint32_t min_bytes) {
    const uint32_t max_bytes = RoundUp(unplaced_bytes_, spaces_.reservation.page_bytes());
    // Use the copy reserve, so that mutators do not run out of pages before the source pages are
    // freed.
    const Extent pages =
        spaces_.moving.AllocateCopyPages(min_bytes, max_bytes, PagePool::Budget::kReserve);
    if (pages.empty()) return false;
    allocated_pages_.push_back(pages);
    buffer_ = {buffer_.end == pages.begin ? buffer_.top : pages.begin, pages.end};
    return true;
  }

  HeapSpaces& spaces_;
  const MarkBitmap& marks_;
  uint64_t unplaced_bytes_;
  Tlab buffer_;
  std::vector<Extent> allocated_pages_;
  std::vector<Move> moves_;
};

}  // namespace

std::vector<Extent> RoundOutToPages(std::span<const Extent> extents, uint32_t page_bytes) {
  DCHECK(std::has_single_bit(page_bytes));
  std::vector<Extent> pages;
  pages.reserve(extents.size());
  for (const Extent extent : extents) {
    pages.push_back({extent.begin & ~(page_bytes - 1), RoundUp(extent.end, page_bytes)});
  }
  NormalizeExtents(pages);
  return pages;
}

void PublishHolesOutside(std::span<const Extent> evacuees, const PageLiveness& liveness,
                         uint32_t min_hole_bytes, HeapSpaces& spaces) {
  spaces.moving.PublishHoles(SubtractExtents(liveness.FindPartlyLiveRuns(min_hole_bytes),
                                             RoundOutToPages(evacuees, liveness.page_bytes)),
                             min_hole_bytes, spaces.poisons_dead_memory());
}

std::vector<Move> PlaceInFreePages(std::span<const Extent> runs, uint64_t bytes,
                                   HeapSpaces& spaces) {
  Placer placer(spaces, bytes);
  return placer.Finish(
      std::ranges::all_of(runs, [&](Extent run) { return placer.TryPlaceRun(run); }));
}

}  // namespace lifeline

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// Returns the sorted runs of pages that `extents` overlap.
std::vector<Extent> RoundOutToPages(std::span<const Extent> extents, uint32_t page_bytes);

// Publishes the holes of at least `min_hole_bytes` for allocation, except on pages that `evacuees`
// overlap. There, forwarding would mistake a new, unmarked object for its marked neighbour.
void PublishHolesOutside(std::span<const Extent> evacuees, const PageLiveness& liveness,
                         uint32_t min_hole_bytes, HeapSpaces& spaces);

// Allocates pages from the copy reserve, and returns the moves that pack the objects of `runs` into
// them in that order. `bytes` is an upper bound on their total size. Returns no moves if the
// allocation fails.
std::vector<Move> PlaceInFreePages(std::span<const Extent> runs, uint64_t bytes,
                                   HeapSpaces& spaces);

}  // namespace lifeline

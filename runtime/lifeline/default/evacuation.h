#pragma once

// The default collector's page selection, as pure functions: which pages form the relocation set,
// and which are made missing, so that their references are updated concurrently.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"

namespace lifeline {

struct EvacuationGoal {
  uint64_t target_bytes = 0;      // The selection stops once it reclaims this much.
  uint64_t max_copied_bytes = 0;  // The capacity of the copy reserve.
  bool young_only = false;
  uint32_t max_page_copy_bytes = 0;  // A page that needs more copying is not selected.
};

struct Evacuation {
  std::vector<Extent> pages;    // The relocation set.
  std::vector<Extent> objects;  // The same runs, widened to whole objects.
  uint64_t copied_bytes = 0;
  uint64_t reclaimed_bytes = 0;
};

// Returns false if mutators may be allocating on `page`, or on the page where its first object
// starts. Forwarding would mistake a new object there for its marked neighbour.
bool CanEvacuate(const PageLiveness& liveness, const MarkBitmap& marks, size_t page);

// Selects pages in ascending order of live bytes until `goal` is met. An object that extends beyond
// a selected page is evacuated with it, so its whole size counts as copied.
Evacuation ChooseSparsestPages(const PageLiveness& liveness, const MarkBitmap& marks,
                               const EvacuationGoal& goal);

// Returns the pages that have survivors and that `objects` do not overlap.
std::vector<Extent> FindKeptPages(const PageLiveness& liveness, std::span<const Extent> objects);

// Updating a slot in the pause is cheaper than unmapping its page, unless the page has very many
// stale slots. Returns the runs within `kept` that are worth unmapping, and removes their slots
// from `slots`. `kept` and `slots` must be in address order.
std::vector<Extent> ChooseConcurrentlyUpdatedPages(std::span<const Extent> kept,
                                                   std::vector<Offset>& slots, uint32_t page_bytes);

}  // namespace lifeline

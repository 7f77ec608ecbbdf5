#pragma once

#include <algorithm>
#include <cstdint>

namespace lifeline {

// The free memory after a collection, in bytes.
struct FreeMemory {
  double pages = 0;  // Whole free pages.
  double dead = 0;   // Dead bytes on pages that have survivors.
  double holes = 0;  // The part of `dead` that is worth allocating from.
  // The fraction of allocated bytes that needs free pages: large objects, and overflow allocations
  // of objects that fit in no hole.
  double page_fraction = 0;

  double total() const { return pages + dead; }
  // The bytes that can be allocated before the free pages run out.
  double usable() const { return std::min(pages + holes, pages / std::max(page_fraction, 1e-3)); }
};

// Returns the bytes that an evacuation should reclaim. The result is 0 while at most the fraction
// `budget` of the free memory is unusable, so the tolerated fragmentation shrinks as the heap
// fills. Otherwise it aims at half of `budget`, so that the next few collections need not evacuate.
inline uint64_t ComputeReclaimTarget(const FreeMemory& free, double budget) {
  if (free.total() - free.usable() <= budget * free.total()) return 0;
  const double goal = (1 - budget / 2) * free.total();
  // Evacuating a page gains only its unusable fragments, because its holes are usable already.
  const double fragment_bytes = std::max(free.dead - free.holes, 1.0);
  const double target_for_fragments =
      fragment_bytes > budget * free.total()
          ? (goal - free.pages - free.holes) * free.dead / fragment_bytes
          : 0;
  const double target_for_pages = goal * free.page_fraction - free.pages;
  return static_cast<uint64_t>(std::max({target_for_fragments, target_for_pages, 0.0}));
}

// Returns the bytes of free pages to reserve for objects that fit in no hole. Small objects leave
// survivors on a page, which then seldom becomes free again, so the last pages are reserved when
// holes are most of the free memory.
inline uint64_t ComputePageReserve(const FreeMemory& free) {
  return static_cast<uint64_t>(free.holes > free.pages ? std::min(free.pages, free.total() / 8)
                                                       : 0);
}

}  // namespace lifeline

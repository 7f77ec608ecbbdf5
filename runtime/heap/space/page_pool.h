#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/os/mutex.h"
#include "runtime/os/page_mover.h"

namespace lifeline {

// Tracks the state of every page of the heap reservation, and allocates runs of free pages. A page
// is used, spare (free but still resident, so that it can be recycled without a page fault) or
// absent (free and not resident). Used pages count against the heap limit, whatever their
// occupancy. Thread-safe.
class PagePool {
 public:
  // The range in which one space allocates, and a cache of its earlier searches.
  struct Search {
    Extent range;
    // Indexed by [spare_only][n]: no free run of n + 1 pages starts below this page.
    std::array<std::array<uint32_t, 8>, 2> min_start_page = {};
    uint64_t version = 0;
  };

  // What an allocation is charged to. As in ART, a copying collector's to-space is charged to a
  // copy reserve beyond the heap limit.
  enum class Budget : uint8_t { kLimit, kReserve };

  struct Run {
    Extent pages;
    bool has_spare = false;
    bool has_absent = false;
  };

  PagePool(const HeapReservation& reservation, os::PageMover& mover, uint64_t limit);

  // Allocates the lowest free run of `min_bytes` to `max_bytes`, preferring a run of spare pages.
  // The run is empty if none exists or if `budget` does not allow it.
  Run AllocatePages(Search& search, uint32_t min_bytes, uint32_t max_bytes,
                    Budget budget = Budget::kLimit);
  // Charges the pages that were allocated from the copy reserve to the heap limit.
  void CommitCopyReserve();
  // Makes an allocated run resident and zeroed.
  void ZeroPages(const Run& run);
  // Frees `extents`, whose pages must all be used. They become spare.
  void FreePages(std::span<const Extent> extents);
  // Records that the pages of `space` were moved away or released, and so are absent, except that
  // the pages of `used` will be filled again.
  void ResetPageStates(Extent space, Extent used);

  // Returns spare pages to the kernel, highest address first, until at most `bytes` are resident.
  void ReleaseFreePages(uint64_t bytes = 0);
  // Sets the resident size above which an allocation of absent pages releases spare pages.
  void set_resident_cap(uint64_t bytes) { resident_cap_ = bytes; }

  std::vector<Extent> FindUsedRuns(Extent range) const;
  Bitset CopyUsedPages() const;
  uint64_t limit() const { return limit_; }
  void set_limit(uint64_t bytes) { limit_ = bytes; }
  // Excludes the uncommitted copy reserve.
  uint64_t used_bytes() const {
    const uint64_t used = used_bytes_;
    return used - std::min<uint64_t>(reserve_bytes_, used);
  }

 private:
  uint32_t GetPageIndex(Offset offset) const { return offset >> page_shift_; }
  Extent GetPageExtent(uint32_t first_page, uint32_t end_page) const {
    return {first_page << page_shift_, end_page << page_shift_};
  }
  Extent FindFreeRun(Search& search, bool spare_only, uint32_t min_pages, uint32_t max_pages) const
      REQUIRES(mutex_);
  void SetPageStates(Extent pages, bool used, bool resident) REQUIRES(mutex_);
  void ReleaseFreePagesLocked(uint64_t bytes) REQUIRES(mutex_);

  const HeapReservation& reservation_;
  os::PageMover& mover_;
  const uint32_t page_shift_;
  std::atomic<uint64_t> limit_;

  mutable os::Mutex mutex_;
  Bitset used_pages_ GUARDED_BY(mutex_);
  Bitset resident_pages_ GUARDED_BY(mutex_);
  // Incremented when pages are freed, which invalidates the cache of every Search.
  uint64_t version_ GUARDED_BY(mutex_) = 1;
  uint64_t resident_bytes_ GUARDED_BY(mutex_) = 0;
  std::atomic<uint64_t> resident_cap_;
  std::atomic<uint64_t> used_bytes_ = 0;
  std::atomic<uint64_t> reserve_bytes_ = 0;
  // The previous collection's copy reserve. That much stays resident beyond `resident_cap_`,
  // because the next collection needs about as much.
  uint64_t last_reserve_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace lifeline

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/os/check.h"

namespace lifeline {

// Allocates runs of pages from the pool within one space's address range, and tracks the range's
// high-water mark. It does not zero the pages. The owner serializes all non-const calls.
class PageAllocator {
 public:
  PageAllocator(Extent range, PagePool& pool)
      : range_(range), pool_(pool), search_{range}, high_water_mark_(range.begin) {}

  Extent range() const { return range_; }
  // The part of range() below the high-water mark.
  Extent used_range() const { return {range_.begin, high_water_mark_}; }

  // Allocates a run of `min_bytes` to `max_bytes`, as PagePool::AllocatePages does.
  PagePool::Run AllocateRun(uint32_t min_bytes, uint32_t max_bytes, PagePool::Budget budget) {
    return AllocateInSearch(search_, min_bytes, max_bytes, budget);
  }
  // Allocates exactly `pages`. The run is empty if one of them is used or `budget` is exhausted.
  PagePool::Run AllocateRunAt(Extent pages, PagePool::Budget budget) {
    DCHECK(range_.Contains(pages));
    PagePool::Search search{pages};
    return AllocateInSearch(search, pages.size(), pages.size(), budget);
  }

  // Restricts AllocateRun to the pages at or above `begin`.
  void SetSearchBegin(Offset begin) {
    DCHECK(range_.Contains(Extent{begin, range_.end}));
    search_ = {{begin, range_.end}};
  }
  // Records that all pages were moved away, and that the pages below `end` will be filled again.
  void ResetAfterCompaction(Offset end) {
    pool_.ResetPageStates(used_range(), {range_.begin, end});
    high_water_mark_ = end;
    SetSearchBegin(range_.begin);
  }
  // Permanently removes the pages below `begin` from range().
  void RaiseBegin(Offset begin) {
    SetSearchBegin(begin);
    range_.begin = begin;
    high_water_mark_ = std::max<Offset>(high_water_mark_, begin);
  }

 private:
  PagePool::Run AllocateInSearch(PagePool::Search& search, uint32_t min_bytes, uint32_t max_bytes,
                                 PagePool::Budget budget) {
    const PagePool::Run run = pool_.AllocatePages(search, min_bytes, max_bytes, budget);
    if (run.pages.end > high_water_mark_) high_water_mark_ = run.pages.end;
    return run;
  }

  Extent range_;
  PagePool& pool_;
  PagePool::Search search_;
  std::atomic<Offset> high_water_mark_;
};

}  // namespace lifeline

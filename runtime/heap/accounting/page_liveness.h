#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"

namespace lifeline {

enum class PageAge : uint8_t {
  kUnused,  // Free at the remark pause.
  kYoung,   // Allocated since the previous collection.
  kMature,  // Survived a collection, or filled by one.
};

// The live bytes and age of each page of one space after marking. It is a planner's input.
struct PageLiveness {
  struct Page {
    uint32_t live_bytes;
    PageAge age;
    // Mutators may be allocating in the page's holes, so it can be neither freed nor moved.
    bool is_allocating = false;
  };

  Extent extent;  // From the start of the space to the end of its last used page.
  uint32_t page_bytes = 0;
  std::vector<Page> pages;
  uint64_t live_bytes = 0;
  uint64_t mature_bytes = 0;  // The live bytes on mature pages.

  Offset GetPageBegin(size_t index) const { return extent.begin + index * page_bytes; }
  Extent GetPageExtent(size_t index) const {
    return {GetPageBegin(index), GetPageBegin(index + 1)};
  }
  size_t GetPageIndex(Offset offset) const {
    DCHECK(offset >= extent.begin);
    return (offset - extent.begin) / page_bytes;
  }

  // Returns the parts of `extent` that are outside `extents`, which are sorted and disjoint.
  std::vector<Extent> GetComplement(std::span<const Extent> extents) const {
    return SubtractExtents({&extent, 1}, extents);
  }

  // Returns the runs of pages that each have live bytes and at least `min_dead_bytes` dead bytes.
  std::vector<Extent> FindPartlyLiveRuns(uint32_t min_dead_bytes) const {
    return FindRuns([&](size_t i) {
      return pages[i].live_bytes != 0 && pages[i].live_bytes + min_dead_bytes <= page_bytes;
    });
  }

  // Returns the maximal runs of pages for which `predicate(page_index)` is true.
  template <typename Predicate>
  std::vector<Extent> FindRuns(Predicate predicate) const {
    std::vector<Extent> runs;
    for (size_t i = 0; i < pages.size(); ++i) {
      if (predicate(i)) AppendExtent(runs, GetPageExtent(i));
    }
    return runs;
  }
};

}  // namespace lifeline

#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/heap/base/extent.h"

namespace lifeline {

// Records where a space's mutators have allocated, per epoch (the period between two remark
// pauses). It keeps two sets:
// - Black pages were allocated whole in this epoch. Their objects are live although unmarked, so
//   the relocator must find them by parsing.
// - Written pages are the black pages and the pages of allocated holes. They must not be swept in
//   this epoch, and they hold the young objects of the next collection.
// The owner serializes all calls.
class AllocationLog {
 public:
  explicit AllocationLog(uint32_t page_bytes) : page_bytes_(page_bytes) {}

  // Has no effect before the first epoch, because the first collection is a full one.
  void RecordPages(Extent pages);
  void RecordHoles(std::span<const Extent> holes);

  // The written pages become young_extents(), and both sets become empty.
  void BeginEpoch();
  // Returns the black pages that were recorded since the previous call, in allocation order.
  std::vector<Extent> TakeBlackPages() { return std::exchange(black_pages_, {}); }
  // Returns the written pages of this epoch, sorted and disjoint.
  std::vector<Extent> GetWrittenPages() const;
  void ReplaceWrittenPages(Extent pages) { written_pages_ = {pages}; }
  // The written pages of the previous epoch. They are unsorted and may overlap.
  std::span<const Extent> young_extents() const { return young_pages_; }

 private:
  uint32_t page_bytes_;
  bool is_recording_ = false;
  std::vector<Extent> black_pages_;
  std::vector<Extent> written_pages_;
  std::vector<Extent> young_pages_;
};

}  // namespace lifeline

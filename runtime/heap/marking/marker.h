#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/mark_stack.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/marking/parallel_marking.h"

namespace lifeline {

// Computes the transitive closure of a set of objects in the mark bitmap. It stops at objects that
// are marked already, so sticky mark bits alone turn a full trace into a young one. One thread uses
// it at a time.
class Marker {
 public:
  struct Budget {
    // Drain stops soon after it has scanned this many bytes.
    uint64_t bytes;
    // For a pause: an array that alone exceeds `bytes` is left on the stack, and not scanned.
    bool defers_large_objects;
  };

  Marker(const HeapReservation& reservation, MarkBitmap& marks, uint64_t heap_limit);

  // These two mark objects and push them, and do not scan them.
  void MarkRoots(std::span<const Ref> roots);
  // Marks the targets of the marked objects on `cards`.
  void ScanCards(std::span<const Extent> cards);

  // Scans pushed objects until none is left or the budget is spent. Returns their bytes.
  uint64_t Drain(Budget budget = {UINT64_MAX, false});
  ParallelMarkingResult DrainInParallel(uint32_t helper_count);
  // The number of objects that are marked and not yet scanned.
  size_t backlog() const { return stack_.size(); }

  void Trim() { stack_.Trim(); }

 private:
  std::byte* const base_;
  MarkBitmap& marks_;
  MarkStack stack_;
};

}  // namespace lifeline

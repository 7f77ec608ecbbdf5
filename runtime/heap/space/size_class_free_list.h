#pragma once

#include <cstdint>
#include <vector>

#include "lifeline/fast_path.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/os/check.h"

namespace lifeline {

// The free, zeroed cells of one size class (a RosAlloc bracket). A thread bump-allocates from one
// run of cells at a time.
struct SizeClassFreeList {
  std::vector<Extent> cell_runs;  // Runs of contiguous cells, used from the back.
  uint32_t refilled_bytes = 0;    // Bytes added to the list since the last collection.

  // Allocates a cell from `buffer`, refilling it if it is empty. Returns 0 if no cell is left.
  Offset Allocate(Tlab& buffer, uint32_t cell_bytes) {
    if (GetRemainingBytes(buffer) == 0) {
      if (cell_runs.empty()) return 0;
      buffer = {cell_runs.back().begin, cell_runs.back().end};
      cell_runs.pop_back();
    }
    DCHECK(GetRemainingBytes(buffer) % cell_bytes == 0);
    return BumpAllocate(buffer, cell_bytes);
  }

  // Discards `buffer` and all runs. The next sweep reclaims their cells.
  void Clear(Tlab& buffer) {
    buffer = {};
    cell_runs.clear();
    refilled_bytes = 0;
  }
};

}  // namespace lifeline

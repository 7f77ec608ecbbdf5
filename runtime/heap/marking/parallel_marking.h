#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/mark_stack.h"

namespace lifeline {

// A smaller backlog is not shared. It usually means a linked list, which only one thread can trace.
inline constexpr size_t kMinSharedObjectCount = 8;

struct ParallelMarkingResult {
  uint64_t scanned_bytes = 0;
  uint64_t helper_cpu_ns = 0;
};

// Marks all that the objects on `stack` reach, and leaves it empty. Those objects are marked and
// not yet scanned. It uses the calling thread and up to `helper_count` new ones.
ParallelMarkingResult MarkInParallel(std::byte* base, MarkBitmap& marks, MarkStack& stack,
                                     uint32_t helper_count);

}  // namespace lifeline

#pragma once

#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/native_heap.h"

namespace lifeline {

// Compacts the live objects of the moving space, and makes them immune. Throws UsageError if one of
// them is pinned.
void MakeZygote(NativeHeap& heap);

// Transfers the moving space's pages below `end` to the immune space, and recreates the collector
// above them. The heap must be stopped, and every object below `end` marked. `is_self_contained`
// says that those objects refer only to immune objects.
void GrowImmuneSpace(NativeHeap& heap, Offset end, bool is_self_contained);

}  // namespace lifeline

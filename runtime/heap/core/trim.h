#pragma once

// Releasing idle memory to the kernel. The caller holds the collection mutex, and does not hold up
// pauses.

#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"

namespace lifeline {

// Releases the free pages, and the unused parts of the mark bitmap and of the collector's tables.
void TrimConcurrently(const CollectorContext& context, Collector& collector);
// Also releases what needs a pause (clean cards and unused handles), and malloc's free memory.
void TrimFully(const CollectorContext& context, Collector& collector);

}  // namespace lifeline

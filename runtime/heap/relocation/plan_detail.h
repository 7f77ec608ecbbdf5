#pragma once

#include "lifeline/listener.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/relocation/relocation_plan.h"

namespace lifeline {

// Fills in the fate of each page and the histogram of movement sizes, for listeners. Unless
// `can_remap`, the pages that the plan shifts count as copied.
void DescribePlan(const RelocationPlan& plan, const PageLiveness& liveness, const MarkBitmap& marks,
                  bool can_remap, CollectionDetail& detail);

}  // namespace lifeline

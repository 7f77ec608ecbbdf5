

#include "runtime/heap/collector/mark_compact/cmc.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace lifeline {

Offset FindDensePrefixEnd(const PageLiveness& liveness) {
  const auto is_dense = [&](uint64_t live_bytes, size_t page_count) {
    return live_bytes * 100 >= page_count * uint64_t{liveness.page_bytes} * 95;
  };
  size_t prefix_page_count = 0;
  uint64_t live_bytes = 0;
  for (size_t i = 0; i < liveness.pages.size(); ++i) {
    live_bytes += liveness.pages[i].live_bytes;
    if (is_dense(live_bytes, i + 1)) prefix_page_count = i + 1;
  }
  while (prefix_page_count > 0 && !is_dense(liveness.pages[prefix_page_count - 1].live_bytes, 1)) {
    --prefix_page_count;
  }
  return liveness.GetPageBegin(prefix_page_count);
}

RelocationPlan GenerationalCmcPlanner::MakePlan(Cycle& cycle, const PageLiveness& liveness,
                                                const ConcurrentMarker& /*marker*/) {
  const Extent space = liveness.extent;
  const auto find_boundary = [&](Offset offset) {
    return marks_.FindBoundaryAfter(std::clamp(offset, space.begin, space.end));
  };
  Offset prefix_end = space.begin;
  if (!cycle.is_full_compacting()) {
    prefix_end = find_boundary(cycle.is_full() ? FindDensePrefixEnd(liveness) : old_end_);
  }
  const Offset middle_end = std::max(prefix_end, find_boundary(middle_end_));

  SlidingPlan plan;
  RelocationPlanBuilder plan_builder(marks_, liveness.page_bytes, plan.moves, space.begin);
  plan_builder.ShiftPages({space.begin, prefix_end});
  plan_builder.PackObjects({prefix_end, middle_end});
  plan.old_end = old_end_ = plan_builder.cursor();
  plan_builder.PackObjects({middle_end, space.end});
  middle_end_ = plan_builder.cursor();
  return plan;
}

}  // namespace lifeline

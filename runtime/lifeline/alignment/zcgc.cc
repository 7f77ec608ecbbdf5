#include "runtime/lifeline/alignment/zcgc.h"

#include <algorithm>
#include <cstddef>

#include "runtime/os/check.h"

namespace lifeline {

std::vector<Extent> FindDenseRuns(const PageLiveness& liveness, const MarkBitmap& marks,
                                  double threshold, Offset end) {
  const double threshold_bytes =
      std::min(threshold * liveness.page_bytes, liveness.page_bytes - 1.0);
  std::vector<Extent> runs = liveness.FindRuns([&](size_t i) {
    return liveness.GetPageBegin(i) < end && liveness.pages[i].live_bytes > threshold_bytes;
  });
  for (Extent& run : runs) run = marks.WidenToObjects(run);
  NormalizeExtents(runs);
  return runs;
}

void RemapRuns(std::span<const Extent> runs, std::vector<Extent>& rest, const MarkBitmap& marks,
               RelocationPlanBuilder& plan_builder) {
  DCHECK(AreSortedAndDisjoint(runs));
  auto filler = rest.begin();
  uint32_t filler_bytes = rest.empty() ? 0 : marks.CountLiveBytes(*filler);
  for (const Extent run : runs) {
    for (uint32_t gap = plan_builder.GetGapBefore(run); gap != 0 && filler != rest.end();) {
      if (filler_bytes > gap) {
        const Offset cut = marks.FindBoundaryBefore(marks.SkipLiveBytes(filler->begin, gap));
        plan_builder.PackObjects({filler->begin, cut});
        filler->begin = cut;
        filler_bytes -= gap - plan_builder.GetGapBefore(run);
        break;
      }
      plan_builder.PackObjects(*filler);
      gap -= filler_bytes;
      filler_bytes = ++filler == rest.end() ? 0 : marks.CountLiveBytes(*filler);
    }
    plan_builder.ShiftPages(run);
  }
  rest.erase(rest.begin(), filler);
}

SlidingPlan RemapDensePages(const PageLiveness& liveness, const MarkBitmap& marks, double threshold,
                            uint32_t min_run_bytes) {
  std::vector<Extent> runs = FindDenseRuns(liveness, marks, threshold, liveness.extent.end);
  std::erase_if(runs, [&](Extent run) { return run.size() < min_run_bytes; });
  std::vector<Extent> rest = liveness.GetComplement(runs);
  SlidingPlan plan;
  RelocationPlanBuilder plan_builder(marks, liveness.page_bytes, plan.moves, liveness.extent.begin);
  RemapRuns(runs, rest, marks, plan_builder);
  for (const Extent extent : rest) plan_builder.PackObjects(extent);
  // Gaps in which no object fits could make the heap grow. In that case, slide everything.
  return plan_builder.cursor() <= liveness.extent.end ? plan : PlanFullSlide(marks, liveness);
}

}  // namespace lifeline

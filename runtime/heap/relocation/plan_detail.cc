

#include "runtime/heap/relocation/plan_detail.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "runtime/heap/base/extent.h"

namespace lifeline {
namespace {

struct PlanDescriber {
  void operator()(const SlidingPlan& plan) const {
    if (MovesNothing(plan.moves)) return;
    for (const Move& move : plan.moves) {
      for (size_t page = liveness.GetPageIndex(move.from.begin);
           liveness.GetPageBegin(page) < move.from.end; ++page) {
        const Extent part = {std::max(liveness.GetPageBegin(page), move.from.begin),
                             std::min(liveness.GetPageBegin(page + 1), move.from.end)};
        if (!can_remap || move.packs || part.size() != liveness.page_bytes) {
          SetFateIfLive(page, PageFate::kEvacuated);
          CountCopiedObjects(part);
        } else if (!move.IsIdentity()) {
          SetFateIfLive(page, PageFate::kRemapped);
          CountMovement(liveness.page_bytes);
        }
      }
    }
  }

  void operator()(const EvacuationPlan& plan) const {
    if (MovesNothing(plan.moves)) return;
    for (const Move& move : plan.moves) CountCopiedObjects(move.from);
    for (const Extent run : plan.evacuated_pages) {
      const size_t end = liveness.GetPageIndex(run.end);
      for (size_t page = liveness.GetPageIndex(run.begin); page < end; ++page) {
        SetFateIfLive(page, PageFate::kEvacuated);
      }
    }
  }

  void SetFateIfLive(size_t page, PageFate fate) const {
    if (detail.pages[page].live_bytes != 0) detail.pages[page].fate = fate;
  }
  void CountMovement(uint32_t bytes) const { ++detail.movement_sizes[std::bit_width(bytes) - 1]; }
  void CountCopiedObjects(Extent extent) const {
    marks.ForEachObject(
        extent, [&](Offset object) { CountMovement(marks.FindObjectEnd(object) - object); });
  }

  const PageLiveness& liveness;
  const MarkBitmap& marks;
  bool can_remap;
  CollectionDetail& detail;
};

}  // namespace

void DescribePlan(const RelocationPlan& plan, const PageLiveness& liveness, const MarkBitmap& marks,
                  bool can_remap, CollectionDetail& detail) {
  detail.pages.clear();
  detail.movement_sizes = {};
  for (const PageLiveness::Page& page : liveness.pages) {
    const PageFate fate_if_used = page.live_bytes == 0 ? PageFate::kFreed : PageFate::kKept;
    detail.pages.push_back(
        {page.live_bytes, page.age == PageAge::kUnused ? PageFate::kUnused : fate_if_used});
  }
  std::visit(PlanDescriber{liveness, marks, can_remap, detail}, plan);
}

}  // namespace lifeline

#include "runtime/lifeline/default/evacuation.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "runtime/lifeline/default/placement.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

// The cost model of the flip pause. Updating a slot takes about 5 ns. Unmapping takes about 1 µs
// per run and 0.1 µs per page, which are given here as numbers of slots. Unmapping also risks page
// faults, so nothing is unmapped until there are enough slots to make the pause long.
constexpr size_t kMaxSlotsUpdatedInPause = 8192;
constexpr size_t kRunCostInSlots = 200;
constexpr size_t kPageCostInSlots = 20;
// Unmapping a gap of up to this many pages costs no more than starting another run.
constexpr uint32_t kMaxGapPages = kRunCostInSlots / kPageCostInSlots;

}  // namespace

bool CanEvacuate(const PageLiveness& liveness, const MarkBitmap& marks, size_t page) {
  const size_t head = liveness.GetPageIndex(marks.FindBoundaryBefore(liveness.GetPageBegin(page)));
  return !liveness.pages[page].is_allocating && !liveness.pages[head].is_allocating;
}

Evacuation ChooseSparsestPages(const PageLiveness& liveness, const MarkBitmap& marks,
                               const EvacuationGoal& goal) {
  const auto eligible = [&](size_t i) {
    return !goal.young_only || liveness.pages[i].age == PageAge::kYoung;
  };
  // Each candidate has the live bytes in its high half and the page index in its low half.
  std::vector<uint64_t> candidates;
  for (size_t i = 0; i < liveness.pages.size(); ++i) {
    const uint64_t live = liveness.pages[i].live_bytes;
    if (live != 0 && live <= goal.max_page_copy_bytes && eligible(i)) {
      candidates.push_back(live << 32 | i);
    }
  }
  // Usually few pages are selected, so a priority queue is faster than a sort.
  std::priority_queue sparsest(std::greater<>(), std::move(candidates));

  Evacuation evacuation;
  std::vector<bool> chosen(liveness.pages.size());
  for (; !sparsest.empty() && evacuation.reclaimed_bytes < goal.target_bytes; sparsest.pop()) {
    const auto page = static_cast<uint32_t>(sparsest.top());
    const uint32_t overhang_bytes =
        marks.WidenToObjects(liveness.GetPageExtent(page)).size() - liveness.page_bytes;
    const uint32_t cost = liveness.pages[page].live_bytes + overhang_bytes;
    if (cost > goal.max_page_copy_bytes || !CanEvacuate(liveness, marks, page)) continue;
    if (evacuation.copied_bytes + cost > goal.max_copied_bytes) break;
    chosen[page] = true;
    evacuation.copied_bytes += cost;
    evacuation.reclaimed_bytes += liveness.page_bytes - std::min(cost, liveness.page_bytes);
  }
  evacuation.pages = liveness.FindRuns([&](size_t i) { return chosen[i]; });
  for (const Extent run : evacuation.pages) evacuation.objects.push_back(marks.WidenToObjects(run));
  NormalizeExtents(evacuation.objects);
  return evacuation;
}

std::vector<Extent> FindKeptPages(const PageLiveness& liveness, std::span<const Extent> objects) {
  return SubtractExtents(
      liveness.FindRuns([&](size_t i) { return liveness.pages[i].live_bytes != 0; }),
      RoundOutToPages(objects, liveness.page_bytes));
}

std::vector<Extent> ChooseConcurrentlyUpdatedPages(std::span<const Extent> kept,
                                                   std::vector<Offset>& slots,
                                                   uint32_t page_bytes) {
  DCHECK(AreSortedAndDisjoint(kept) && std::ranges::is_sorted(slots));
  std::vector<Extent> chosen_runs;
  if (slots.size() <= kMaxSlotsUpdatedInPause) return chosen_runs;
  std::vector<Offset> pause_slots;
  const auto get_slot_page = [&](size_t slot) { return slots[slot] & ~(page_bytes - 1); };
  auto run = kept.begin();
  for (size_t first = 0, end_index = 0; first < slots.size(); first = end_index) {
    while (run != kept.end() && run->end <= slots[first]) ++run;
    const bool is_on_kept_page = run != kept.end() && run->Contains(slots[first]);
    for (end_index = first + 1;
         is_on_kept_page && end_index < slots.size() && slots[end_index] < run->end; ++end_index) {
      if (get_slot_page(end_index) - get_slot_page(end_index - 1) > kMaxGapPages * page_bytes) {
        break;
      }
    }
    const Extent pages = {get_slot_page(first), get_slot_page(end_index - 1) + page_bytes};
    if (is_on_kept_page &&
        end_index - first >= kRunCostInSlots + kPageCostInSlots * (pages.size() / page_bytes)) {
      chosen_runs.push_back(pages);
    } else {
      pause_slots.insert(pause_slots.end(), slots.begin() + first, slots.begin() + end_index);
    }
  }
  slots = std::move(pause_slots);
  return chosen_runs;
}

}  // namespace lifeline

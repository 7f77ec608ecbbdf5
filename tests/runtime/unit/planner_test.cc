// Tests of the planners' pure functions, on mark bitmaps that have no heap memory behind them.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "runtime/heap/collector/mark_compact/cmc.h"
#include "runtime/heap/relocation/forwarding_table.h"
#include "runtime/lifeline/alignment/lagc.h"
#include "runtime/lifeline/alignment/zcgc.h"
#include "runtime/lifeline/default/amortized_cost_full_gc_heuristic.h"
#include "runtime/lifeline/default/evacuation.h"
#include "runtime/lifeline/default/waste_budget.h"
#include "runtime/lifeline/paper/paper_planner.h"

namespace lifeline {
namespace {

constexpr uint32_t kPageBytes = 4096;
constexpr Offset kBegin = 16 * kPageBytes;

class MarkedHeap {
 public:
  void MarkObject(Offset object, uint32_t bytes) {
    marks.MarkObject(object, bytes);
    objects.push_back({object, object + bytes});
  }
  // Marks 64-byte objects from the start of each page until it has the given live percentage.
  void FillPages(const std::vector<int>& percentages) {
    for (size_t page = 0; page < percentages.size(); ++page) {
      for (int i = 0; i * 100 < 64 * percentages[page]; ++i) {
        MarkObject(kBegin + page * kPageBytes + i * 64, 64);
      }
    }
  }
  // Marks objects so that mostly live ranges alternate with mostly dead ones.
  void FillAtRandom(uint32_t seed) {
    std::minstd_rand random(seed);
    bool dense = true;
    for (Offset offset = kBegin; offset < kBegin + 64 * kPageBytes;) {
      const uint32_t bytes = 8 * (1 + random() % (random() % 64 == 0 ? 1500 : 12));
      if (random() % 200 == 0) dense = !dense;
      if ((random() % 32 != 0) == dense) MarkObject(offset, bytes);
      offset += bytes;
    }
  }
  PageLiveness ComputePageLiveness() const {
    PageLiveness liveness;
    liveness.extent = {kBegin, objects.empty() ? kBegin : RoundUp(objects.back().end, kPageBytes)};
    liveness.page_bytes = kPageBytes;
    for (size_t i = 0; liveness.GetPageBegin(i) < liveness.extent.end; ++i) {
      liveness.pages.push_back({marks.CountLiveBytes(liveness.GetPageExtent(i)), PageAge::kMature});
    }
    return liveness;
  }

  MarkBitmap marks{1024 * kPageBytes, kPageBytes};
  std::vector<Extent> objects;
};

RC_GTEST_PROP(MarkBitmap, FindsTheBoundsOfEachObject, (uint32_t seed)) {
  MarkedHeap heap;
  heap.FillAtRandom(seed);
  for (const Extent object : heap.objects) {
    RC_ASSERT(heap.marks.FindObjectEnd(object.begin) == object.end);
    RC_ASSERT(heap.marks.FindBoundaryBefore(object.end - 8) == object.begin);
  }
}

RC_GTEST_PROP(MarkBitmap, FindsExactlyTheHolesOfTheMinimumSize, (uint32_t seed)) {
  MarkedHeap heap;
  heap.FillAtRandom(seed);
  const Extent space = heap.ComputePageLiveness().extent;
  const uint32_t min_hole_bytes = *rc::gen::element(16U, 32U, 64U, 128U);
  std::vector<Extent> expected = SubtractExtents({&space, 1}, heap.objects);
  std::erase_if(expected, [&](Extent hole) { return hole.size() < min_hole_bytes; });
  std::vector<Extent> found;
  heap.marks.FindHoles(space, min_hole_bytes, found);
  RC_ASSERT(found == expected);
}

RC_GTEST_PROP(Zcgc, KeepsDenseObjectsOffsetsAndOverlapsNothing, (uint32_t seed)) {
  MarkedHeap heap;
  heap.FillAtRandom(seed);
  const PageLiveness liveness = heap.ComputePageLiveness();
  const SlidingPlan plan = RemapDensePages(liveness, heap.marks, 0.9);
  RC_PRE(std::ranges::any_of(plan.moves, [](const Move& move) { return !move.packs; }));
  ForwardingTable forwarding(heap.marks, liveness.extent);
  forwarding.AddMoves(plan.moves);
  std::vector<Extent> moved;
  for (const Extent object : heap.objects) {
    const Offset to = forwarding.Forward(object.begin);
    moved.push_back({to, to + object.size()});
    if (liveness.pages[liveness.GetPageIndex(object.begin)].live_bytes > 0.9 * kPageBytes) {
      RC_ASSERT(to % kPageBytes == object.begin % kPageBytes);
    }
  }
  std::ranges::sort(moved, {}, &Extent::begin);
  for (size_t i = 1; i < moved.size(); ++i) RC_ASSERT(moved[i - 1].end <= moved[i].begin);
  RC_ASSERT(moved.back().end <= liveness.extent.end);
}

TEST(DensePrefix, IsTheLongestDenseOneThatEndsInADensePage) {
  MarkedHeap heap;
  heap.FillPages({100, 100, 100, 100, 100, 80, 100, 90, 10, 100});
  EXPECT_EQ(FindDensePrefixEnd(heap.ComputePageLiveness()), kBegin + 7 * kPageBytes);
}

TEST(Evacuation, SelectsTheSparsestPagesUntilTheTargetIsReclaimed) {
  MarkedHeap heap;
  heap.FillPages({50, 100, 5, 25, 95});
  const Evacuation evacuation = ChooseSparsestPages(heap.ComputePageLiveness(), heap.marks,
                                                    {.target_bytes = kPageBytes,
                                                     .max_copied_bytes = kPageBytes,
                                                     .max_page_copy_bytes = kPageBytes * 9 / 10});
  EXPECT_EQ(evacuation.pages,
            (std::vector<Extent>{{kBegin + 2 * kPageBytes, kBegin + 4 * kPageBytes}}));
  EXPECT_EQ(evacuation.copied_bytes, 64 * (4 + 16));
}

TEST(Evacuation, SkipsTheLastPageOfALargeObject) {
  MarkedHeap heap;
  heap.MarkObject(kBegin, 3 * kPageBytes + 64);
  EXPECT_TRUE(ChooseSparsestPages(heap.ComputePageLiveness(), heap.marks,
                                  {.target_bytes = kPageBytes,
                                   .max_copied_bytes = kMiB,
                                   .max_page_copy_bytes = kPageBytes / 2})
                  .pages.empty());
}

TEST(Evacuation, SkipsAnObjectThatStartsOnAnAllocatingPage) {
  MarkedHeap heap;
  heap.MarkObject(kBegin + kPageBytes - 32, 64);
  heap.MarkObject(kBegin + 2 * kPageBytes, 64);
  PageLiveness liveness = heap.ComputePageLiveness();
  liveness.pages[0].is_allocating = true;
  const EvacuationGoal goal = {
      .target_bytes = kMiB, .max_copied_bytes = kMiB, .max_page_copy_bytes = kPageBytes};
  EXPECT_EQ(ChooseSparsestPages(liveness, heap.marks, goal).pages,
            std::vector<Extent>{liveness.GetPageExtent(2)});
}

TEST(Evacuation, UpdatesConcurrentlyOnlyPagesWithManyStaleSlots) {
  const std::vector<Extent> kept = {{kBegin, kBegin + 100 * kPageBytes}};
  std::vector<Offset> slots;
  for (Offset slot = kBegin; slot < kBegin + 10 * kPageBytes; slot += 4) slots.push_back(slot);
  slots.push_back(kBegin + 50 * kPageBytes);
  EXPECT_EQ(ChooseConcurrentlyUpdatedPages(kept, slots, kPageBytes),
            (std::vector<Extent>{{kBegin, kBegin + 10 * kPageBytes}}));
  EXPECT_EQ(slots, std::vector<Offset>{kBegin + 50 * kPageBytes});
}

TEST(WasteBudget, CountsFragmentsAndHolesThatOutlastTheFreePages) {
  EXPECT_EQ(
      ComputeReclaimTarget({.pages = 100, .dead = 900, .holes = 850, .page_fraction = 0.01}, 0.25),
      0U);
  EXPECT_GT(
      ComputeReclaimTarget({.pages = 100, .dead = 900, .holes = 500, .page_fraction = 0.01}, 0.25),
      0U);
  EXPECT_GT(
      ComputeReclaimTarget({.pages = 100, .dead = 900, .holes = 850, .page_fraction = 0.5}, 0.25),
      0U);
}

TEST(WasteBudget, TargetsOnlyRequiredPagesWhileFragmentationIsWithinBudget) {
  EXPECT_LT(
      ComputeReclaimTarget({.pages = 0, .dead = 1000, .holes = 760, .page_fraction = 0.02}, 0.25),
      20U);
}

TEST(AmortizedCostFullGcHeuristic, EndsWhenYoungCollectionsFreeTooLittle) {
  AmortizedCostFullGcHeuristic heuristic;
  heuristic.OnCollectionEnd(true, 10, 100);
  heuristic.OnCollectionEnd(false, 2, 80);
  EXPECT_FALSE(heuristic.ShouldCollectFull());
  heuristic.OnCollectionEnd(false, 2, 10);
  EXPECT_TRUE(heuristic.ShouldCollectFull());
}

TEST(AmortizedCostFullGcHeuristic, BacksOffFromUnprofitableYoungCollections) {
  AmortizedCostFullGcHeuristic heuristic;
  int young_count = 0;
  for (int i = 0; i < 100; ++i) {
    const bool full = heuristic.ShouldCollectFull();
    young_count += full ? 0 : 1;
    heuristic.OnCollectionEnd(full, 10, full ? 100 : 1);
  }
  EXPECT_GE(young_count, 5);
  EXPECT_LE(young_count, 10);
}

TEST(Lagc, GroupsSmallSubgraphsWithTheirOwnersUpToAPage) {
  constexpr uint32_t kNone = Subgraph::kNoOwner;
  const std::vector<Subgraph> subgraphs = {{0, kNone, 3 * kPageBytes},
                                           {0, 0, 100},
                                           {0, 0, 100},
                                           {0, 1, 3000},
                                           {0, 2, 100},
                                           {0, 3, 2000},
                                           {0, 1, 100}};
  const Alignment alignment = AlignSubgraphs(subgraphs, kPageBytes, kPageBytes);
  EXPECT_EQ(alignment.large, std::vector<uint32_t>{0});
  // 3 and 5 fill a page by themselves, and so do not join 1.
  EXPECT_EQ(alignment.small, (std::vector<uint32_t>{1, 6, 2, 4, 3, 5}));
}

TEST(Lagc, RunsAgainWhenTheMatureSizesHaveDrifted) {
  EXPECT_FALSE(HasDrifted({90, 10}, {80, 25}, 0.3));
  EXPECT_TRUE(HasDrifted({90, 10}, {75, 30}, 0.3));
}

}  // namespace
}  // namespace lifeline

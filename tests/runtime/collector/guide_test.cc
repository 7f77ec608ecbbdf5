// Runs the example of docs/adding-a-collector.md, which the build extracts from that page.

#include <gtest/gtest.h>

#include <memory>

#include "runtime/heap/collector/mark_compact/cmc.h"
#include "runtime/heap/collector/mark_compact/mark_compact.h"
#include "tests/support/modelled_graph.h"

namespace lifeline::test {
namespace {

#include "guide_planner.inc"

TEST(CollectorGuide, TheExamplePlannerKeepsAGraphIntact) {
  Heap heap(MakeSmallHeapOptions("cmc"));
  HeapCore& core = GetNativeHeap(heap);
  core.collector.Replace(std::make_unique<MarkCompact>(
      core.context, std::make_unique<DensePrefixPlanner>(core.spaces.marks)));
  Mutator<> mutator(heap);
  ModelledGraph graph(heap, mutator, 1);
  for (int round = 0; round < 4; ++round) {
    graph.Mutate(3000);
    RunBackgroundCollection(mutator);
    ASSERT_NO_FATAL_FAILURE(graph.ExpectIntact());
  }
  EXPECT_GT(heap.statistics().bytes_copied, 0);
}

}  // namespace
}  // namespace lifeline::test

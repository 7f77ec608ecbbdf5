// Times binary-trees through the C++ API, specialized for the heap's barrier, and through the C
// API. The goal is that C takes at most 1.3 times as long as C++. The benchmark does not enforce
// it.

#include <benchmark/benchmark.h>

#include "c_trees.h"
#include "lifeline/heap.h"

namespace lifeline {
namespace {

constexpr int kDepth = 16;
constexpr uint64_t kExpectedNodeCount = 14'985'902;

template <typename Mutator>
struct BinaryTrees {
  Ref NewNode() const { return mutator.New(node).raw(); }

  Ref BuildTree(int depth, Ref* slots) const {
    slots[0] = depth == 1 ? NewNode() : BuildTree(depth - 1, slots + 2);
    slots[1] = depth == 1 ? NewNode() : BuildTree(depth - 1, slots + 2);
    const Ref tree = NewNode();
    mutator.Store(tree, left, slots[0]);
    mutator.Store(tree, right, slots[1]);
    slots[0] = slots[1] = Ref::kNull;
    return tree;
  }

  uint64_t CountNodes(Ref tree) const {
    const Ref child = mutator.Load(tree, left).raw();
    if (child == Ref::kNull) return 1;
    const uint64_t node_count = 1 + CountNodes(child);
    return node_count + CountNodes(mutator.Load(tree, right).raw());
  }

  uint64_t Run(Ref* slots) const {
    uint64_t node_count = CountNodes(BuildTree(kDepth + 1, slots + 1));
    slots[0] = BuildTree(kDepth, slots + 1);
    for (int depth = 4; depth <= kDepth; depth += 2) {
      for (int i = 1 << (kDepth - depth + 4); i > 0; --i)
        node_count += CountNodes(BuildTree(depth, slots + 1));
    }
    return node_count + CountNodes(slots[0]);
  }

  Mutator& mutator;
  Class node;
  Field<Ref> left;
  Field<Ref> right;
};

uint64_t RunThroughCxxApi(const std::string& collector) {
  Heap heap({.collector = collector});
  const Class node = heap.DefineClass({"Node", {{"left"}, {"right"}}});
  return heap.Run([&]<typename Mutator>(Mutator& mutator) {
    HandleScope scope(mutator);
    return BinaryTrees<Mutator>{mutator, node, heap.FindField<Ref>(node, "left"),
                                heap.FindField<Ref>(node, "right")}
        .Run(scope.Slots(2 * kDepth + 3).data());
  });
}

uint64_t RunThroughCApi(const std::string& collector) {
  const std::string option = "collector=" + collector;
  lifeline_heap* const heap =
      lifeline_heap_create(std::array<const char*, 2>{option.c_str()}.data());
  if (heap == nullptr) return 0;
  const uint64_t node_count = RunTreesInC(heap, kDepth);
  lifeline_heap_destroy(heap);
  return node_count;
}

void MeasureRun(benchmark::State& state, uint64_t (*run)(const std::string&),
                const std::string& collector) {
  for ([[maybe_unused]] auto iteration : state) {
    if (run(collector) != kExpectedNodeCount)
      return state.SkipWithError("the node count differs from kExpectedNodeCount");
  }
}

}  // namespace
}  // namespace lifeline

int main(int argc, char** argv) {
  for (const lifeline::CollectorInfo& collector : lifeline::Collectors()) {
    const std::string name(collector.name);
    for (const auto& [api, run] :
         {std::pair{"/c++", &lifeline::RunThroughCxxApi}, {"/c", lifeline::RunThroughCApi}}) {
      benchmark::RegisterBenchmark((name + api).c_str(), lifeline::MeasureRun, run, name)
          ->Iterations(1)
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}

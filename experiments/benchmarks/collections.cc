// Measures the phases of a full collection of a synthetic heap. The times come from the
// CollectionRecord that the collector reports.

#include <algorithm>
#include <initializer_list>
#include <random>

#include "lifeline/references.h"
#include "node_heap.h"

namespace lifeline {
namespace {

using benchmark::State;

constexpr uint32_t kNodeCount = 1 << 19;

void UseRecordedTime(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(8)->Unit(benchmark::kMillisecond);
}

// Returns options under which the heap is large enough that only the benchmark starts collections.
Options MakeLargeHeapOptions(const std::string& collector, const std::string& mover = "auto") {
  return {.collector = collector, .mover = mover, .adaptive_sizing = false, .deterministic = true};
}

// Runs a collection and returns its counters. Sets the iteration's time to the total duration of
// `phases`, or to that of the whole collection if `phases` is empty.
Statistics TimeCollection(State& state, Heap& heap, std::initializer_list<Phase> phases) {
  struct LastRecordListener : Listener {
    void OnCollection(const CollectionRecord& collection) override { record = collection; }
    CollectionRecord record;
  } listener;
  heap.AddListener(listener);
  // An explicit Mutator::Collect() would compact every page by copying, and remap none.
  heap.RequestCollection();
  heap.RemoveListener(listener);
  uint64_t duration_ns = std::empty(phases) ? listener.record.duration_ns : 0;
  for (const PhaseRecord& phase : listener.record.phases) {
    duration_ns += std::ranges::count(phases, phase.phase) * phase.duration_ns;
  }
  state.SetIterationTime(duration_ns / 1e9);
  return listener.record.counts;
}

// Builds a complete binary tree. Its nodes lie in breadth-first order, or in random order if
// `shuffled`, and each is followed by `dead_node_count` dead nodes. No collection runs meanwhile.
Ref BuildTree(NodeHeap& fixture, Mutator<>& mutator, bool shuffled, int dead_node_count) {
  HandleScope scope(mutator);
  const std::span<Ref> nodes = scope.Slots(kNodeCount);
  for (Ref& node : nodes) {
    node = mutator.New(fixture.node).raw();
    for (int i = 0; i < dead_node_count; ++i) (void)mutator.New(fixture.node);
  }
  if (shuffled) std::ranges::shuffle(nodes, std::minstd_rand());
  for (uint32_t i = 1; i < kNodeCount; ++i) {
    mutator.Store(nodes[(i - 1) / 2], i % 2 == 1 ? fixture.left : fixture.right, nodes[i]);
  }
  return nodes[0];
}

// Uses cms, because it does not move the nodes. All collectors except ss and cc share its marker.
void Mark(State& state, bool shuffled) {
  NodeHeap fixture(MakeLargeHeapOptions("cms"));
  Mutator<> mutator(fixture.heap);
  const Global tree = mutator.NewGlobal(BuildTree(fixture, mutator, shuffled, 0));
  for (auto _ : state) TimeCollection(state, fixture.heap, {Phase::kMark, Phase::kRemark});
  state.SetItemsProcessed(state.iterations() * kNodeCount);
}
BENCHMARK_CAPTURE(Mark, ordered, false)->Apply(UseRecordedTime);
BENCHMARK_CAPTURE(Mark, shuffled, true)->Apply(UseRecordedTime);

void CollectHalfLiveHeap(State& state, const std::string& collector) {
  NodeHeap fixture(MakeLargeHeapOptions(collector));
  Mutator<> mutator(fixture.heap);
  for (auto _ : state) {
    const Global tree = mutator.NewGlobal(BuildTree(fixture, mutator, false, 1));
    TimeCollection(state, fixture.heap, {});
  }
  state.SetItemsProcessed(state.iterations() * kNodeCount);
}
const bool collect_registered =
    RegisterForEveryCollector("Collect", CollectHalfLiveHeap, UseRecordedTime);

// Half of the referents are live.
void ProcessWeakReferences(State& state) {
  constexpr uint32_t kReferenceCount = 100'000;
  NodeHeap fixture(MakeLargeHeapOptions("cmc"));
  const References references(fixture.heap);
  Mutator<> mutator(fixture.heap);
  for (auto _ : state) {
    HandleScope scope(mutator);
    for (uint32_t i = 0; i < kReferenceCount; ++i) {
      const Handle referent = scope.Hold(mutator.New(fixture.node));
      scope.Hold(references.New(mutator, Strength::kWeak, referent));
      if (i % 2 == 0) referent.Set(nullptr);
    }
    TimeCollection(state, fixture.heap, {Phase::kReferences});
  }
  state.SetItemsProcessed(state.iterations() * kReferenceCount);
}
BENCHMARK(ProcessWeakReferences)->Apply(UseRecordedTime);

// Each iteration drops the previous tree, so that the new one slides down over it. A `dense` tree
// moves as whole pages, and a half-live one is compacted object by object.
void Relocate(State& state, const char* mover, bool dense) {
  NodeHeap fixture(MakeLargeHeapOptions("cmc-remap", mover));
  Mutator<> mutator(fixture.heap);
  const Global tree = mutator.NewGlobal(BuildTree(fixture, mutator, false, 0));
  Statistics counts;
  for (auto _ : state) {
    tree.Set(BuildTree(fixture, mutator, false, dense ? 0 : 1));
    counts = TimeCollection(state, fixture.heap, {Phase::kFlip, Phase::kRelocate});
  }
  state.SetBytesProcessed(state.iterations() * kNodeCount * fixture.node.bytes);
  state.counters["copied"] = counts.bytes_copied;
  state.counters["remapped"] = counts.bytes_remapped;
}
const bool relocate_registered = [] {
  // The movers are listed best first. Those from the one that ProbeMover() selects are supported.
  bool is_supported = false;
  for (const char* mover : {"vectored", "move", "copy", "stw"}) {
    is_supported = is_supported || mover == ProbeMover().name;
    if (!is_supported) continue;
    for (const bool dense : {true, false}) {
      const std::string name = std::string("Relocate/") + mover + (dense ? "/dense" : "/half-live");
      benchmark::RegisterBenchmark(name.c_str(), Relocate, mover, dense)->Apply(UseRecordedTime);
    }
  }
  return true;
}();

}  // namespace
}  // namespace lifeline

// Measures the mutator's cost of one allocation, load, store, handle and weak reference operation.

#include <gc/gc.h>

#include <chrono>

#include "lifeline/references.h"
#include "node_heap.h"

namespace lifeline {
namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

// Allocates objects that die immediately, with default options. The CPU time includes that of the
// collector's thread.
void Allocate(State& state, const std::string& collector) {
  NodeHeap fixture({.collector = collector});
  fixture.heap.Run([&](auto& mutator) {
    const Class node = fixture.node;
    for (auto _ : state) DoNotOptimize(mutator.New(node).raw());
  });
}
const bool allocate_registered = RegisterForEveryCollector(
    "Allocate", Allocate,
    [](auto* benchmark) { benchmark->MeasureProcessCPUTime()->UseRealTime(); });

// Alternates batches of our allocation and GC_malloc, so that machine noise affects both equally.
// The target is a time ratio of 0.25 or less.
void AllocateBesideBoehm(State& state) {
  constexpr int kBatchSize = 1 << 20;
  using Clock = std::chrono::steady_clock;
  const auto time_batch = [](auto allocate_one) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < kBatchSize; ++i) DoNotOptimize(allocate_one());
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / kBatchSize;
  };
  GC_INIT();
  NodeHeap fixture({});
  double lifeline_ns = 0;
  double boehm_ns = 0;
  fixture.heap.Run([&](auto& mutator) {
    for (auto _ : state) {
      lifeline_ns +=
          time_batch([&mutator, node = fixture.node] { return mutator.New(node).raw(); });
      const NativeRegion native(mutator);
      boehm_ns += time_batch([bytes = fixture.node.bytes] { return GC_malloc(bytes); });
    }
  });
  state.counters["lifeline_ns"] = {lifeline_ns, benchmark::Counter::kAvgIterations};
  state.counters["GC_malloc_ns"] = {boehm_ns, benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = lifeline_ns / boehm_ns;
}
BENCHMARK(AllocateBesideBoehm)->Unit(benchmark::kMillisecond)->MinTime(2);

// Times `step(fixture, mutator, object)` for a node that refers to itself.
template <Barrier kBarrier, typename Step>
void TimeStep(State& state, const char* collector, Step step) {
  NodeHeap fixture({.collector = collector});
  Mutator<kBarrier> mutator(fixture.heap);
  HandleScope scope(mutator);
  const Handle object = scope.Hold(mutator.New(fixture.node));
  mutator.Store(object, fixture.left, object);
  for (auto _ : state) step(fixture, mutator, object);
}

// A collector that uses `kBarrier`.
template <Barrier kBarrier>
constexpr const char* kCollectorForBarrier = kBarrier == Barrier::kBaker      ? "cc"
                                             : kBarrier == Barrier::kSampling ? "lifeline-paper"
                                                                              : "cmc";

template <Barrier kBarrier>
void Store(State& state) {
  TimeStep<kBarrier>(state, kCollectorForBarrier<kBarrier>,
                     [](NodeHeap& fixture, auto& mutator, Handle object) {
                       mutator.Store(object, fixture.left, object);
                     });
}
BENCHMARK(Store<Barrier::kCard>);
BENCHMARK(Store<Barrier::kSampling>);
BENCHMARK(Store<Barrier::kAny>);

template <Barrier kBarrier>
void Load(State& state) {
  TimeStep<kBarrier>(state, kCollectorForBarrier<kBarrier>,
                     [](NodeHeap& fixture, auto& mutator, Handle object) {
                       DoNotOptimize(mutator.Load(object, fixture.left).raw());
                     });
}
BENCHMARK(Load<Barrier::kCard>);
BENCHMARK(Load<Barrier::kBaker>);
BENCHMARK(Load<Barrier::kAny>);

template <typename Step>
void Roots(State& state, Step step) {
  TimeStep<Barrier::kCard>(state, "cmc", [&](NodeHeap& /*fixture*/, auto& mutator, Handle object) {
    step(mutator, object);
    benchmark::ClobberMemory();
  });
}
BENCHMARK_CAPTURE(Roots, Handle, [](MutatorBase& mutator, Handle object) {
  HandleScope scope(mutator);
  DoNotOptimize(scope.Hold(object));
});
BENCHMARK_CAPTURE(Roots, Global,
                  [](MutatorBase& mutator, Handle object) { mutator.NewGlobal(object); });
BENCHMARK_CAPTURE(Roots, WeakGlobal, [](MutatorBase& mutator, Handle object) {
  const WeakGlobal weak(mutator, object);
});
BENCHMARK_CAPTURE(Roots, Pin,
                  [](MutatorBase& mutator, Handle object) { const Pin pin(mutator, object); });
BENCHMARK_CAPTURE(Roots, NativeRegion,
                  [](MutatorBase& mutator, Handle) { const NativeRegion native(mutator); });

void NewWeakReference(State& state) {
  NodeHeap fixture({});
  const References references(fixture.heap);
  Mutator<> mutator(fixture.heap);
  const Global object = mutator.NewGlobal(mutator.New(fixture.node));
  for (auto _ : state) DoNotOptimize(references.New(mutator, Strength::kWeak, object).raw());
}
BENCHMARK(NewWeakReference)->MeasureProcessCPUTime()->UseRealTime();

void GetWeakReference(State& state) {
  NodeHeap fixture({});
  const References references(fixture.heap);
  Mutator<> mutator(fixture.heap);
  const Global object = mutator.NewGlobal(mutator.New(fixture.node));
  const Global weak = mutator.NewGlobal(references.New(mutator, Strength::kWeak, object));
  for (auto _ : state) DoNotOptimize(references.Get(mutator, weak).raw());
}
BENCHMARK(GetWeakReference);

}  // namespace
}  // namespace lifeline

// Measures the public calls that the other benchmarks do not cover, each with two item counts that
// differ by a factor of 100. A call scales linearly if both give the same time per item.

#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <vector>

#include "lifeline/diagnostics.h"
#include "lifeline/finalizers.h"
#include "lifeline/heap_view.h"
#include "lifeline/image.h"
#include "lifeline/locks.h"
#include "lifeline/references.h"
#include "node_heap.h"

namespace lifeline {
namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

constexpr int kMillion = 1'000'000;

// One iteration of a benchmark. It has a new heap, with default options except for `heap_limit`,
// and accumulates the time of the measured calls in `elapsed`.
struct CallFixture : NodeHeap {
  explicit CallFixture(uint32_t item_count)
      : NodeHeap({.heap_limit = 2 * kGiB}), item_count(item_count) {}

  void TimeOnce(auto body) {
    const auto start = std::chrono::steady_clock::now();
    body();
    elapsed += std::chrono::steady_clock::now() - start;
  }
  void TimeEachItem(auto body) {
    TimeOnce([&] {
      for (uint32_t i = 0; i < item_count; ++i) body(i);
    });
  }
  // Times `make` for each item, and keeps each result alive in `retained`.
  void TimeAndRetain(auto make) {
    TimeEachItem([&](uint32_t i) { mutator.StoreElement(retained, i, make()); });
  }
  void RetainNodes() {
    for (uint32_t i = 0; i < item_count; ++i) mutator.StoreElement(retained, i, mutator.New(node));
  }
  // Allocates a node for each item, and times only the calls of `body` on those nodes.
  void TimeEachNode(auto body) {
    RetainNodes();
    const Handle object = scope.Hold(nullptr);
    TimeEachItem([&](uint32_t i) {
      object.Set(mutator.LoadElement(retained, i));
      body(object);
    });
  }
  void CollectRetained() {
    retained.Set(nullptr);
    mutator.Collect();
  }

  uint32_t item_count;
  std::chrono::duration<double> elapsed{};
  Mutator<> mutator{heap};
  HandleScope scope{mutator};
  Handle retained = scope.Hold(mutator.NewArray(array, item_count));
};

void RunCallBenchmark(State& state, void (*body)(CallFixture&)) {
  for (auto _ : state) {
    CallFixture fixture(state.range());
    body(fixture);
    state.SetIterationTime(fixture.elapsed.count());
  }
  state.counters["each"] = benchmark::Counter(
      static_cast<double>(state.range()),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

// Registers `body` as Call/`name`, with `max_item_count` items and with a hundredth as many.
void RegisterCall(const std::string& name, int max_item_count, void (*body)(CallFixture&)) {
  benchmark::RegisterBenchmark(("Call/" + name).c_str(), RunCallBenchmark, body)
      ->Arg(max_item_count / 100)
      ->Arg(max_item_count)
      ->Iterations(3)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void RegisterHeapCalls() {
  RegisterCall("Heap", 300, [](CallFixture& fixture) {
    fixture.TimeEachItem([](uint32_t) { const Heap heap; });
  });
  RegisterCall("DefineClass", 30'000, [](CallFixture& fixture) {
    fixture.TimeEachItem([&](uint32_t) {
      fixture.heap.FindField<Ref>(fixture.heap.DefineClass({"Sub", {{"next"}}, fixture.node}),
                                  "next");
    });
  });
  RegisterCall("Attach", 10'000, [](CallFixture& fixture) {
    const NativeRegion native(fixture.mutator);
    Heap other;
    fixture.TimeEachItem([&](uint32_t) { const Mutator<> mutator(other); });
  });
  RegisterCall("Statistics", 10'000, [](CallFixture& fixture) {
    fixture.TimeEachItem([&](uint32_t) {
      DoNotOptimize(fixture.heap.statistics());
      DoNotOptimize(fixture.heap.usage());
    });
  });
  RegisterCall("NativeAllocation", kMillion, [](CallFixture& fixture) {
    fixture.TimeEachItem([&](uint32_t) {
      fixture.heap.RegisterNativeAllocation(100);
      fixture.heap.RegisterNativeFree(100);
    });
  });
  RegisterCall("CollectEmpty", 1000, [](CallFixture& fixture) {
    fixture.TimeEachItem([&](uint32_t) { fixture.mutator.Collect(); });
  });
}

void RegisterAllocationCalls() {
  RegisterCall("NewNonMoving", kMillion, [](CallFixture& fixture) {
    fixture.TimeAndRetain([&] { return fixture.mutator.NewNonMoving(fixture.node); });
  });
  RegisterCall("NewLargeArray", 30'000, [](CallFixture& fixture) {
    const ArrayClass bytes = fixture.heap.DefineArrayClass("byte[]", FieldType::kByte);
    fixture.TimeAndRetain([&] { return fixture.mutator.NewArray(bytes, 20'000); });
  });
  // Fragments the large object space: every gap between survivors is too small for the timed
  // arrays.
  RegisterCall("NewLargeArrayAmongGaps", 20'000, [](CallFixture& fixture) {
    const ArrayClass bytes = fixture.heap.DefineArrayClass("byte[]", FieldType::kByte);
    for (uint32_t i = 0; i < fixture.item_count; ++i) {
      fixture.mutator.StoreElement(fixture.retained, i, fixture.mutator.NewArray(bytes, 13'000));
    }
    for (uint32_t i = 0; i < fixture.item_count; i += 2)
      fixture.mutator.StoreElement(fixture.retained, i, nullptr);
    fixture.mutator.Collect();
    fixture.TimeEachItem(
        [&](uint32_t) { DoNotOptimize(fixture.mutator.NewArray(bytes, 20'000).raw()); });
  });
  RegisterCall("NewShortString", kMillion, [](CallFixture& fixture) {
    fixture.TimeEachItem([&](uint32_t) {
      DoNotOptimize(fixture.mutator.NewString("twenty-four characters..").raw());
    });
  });
  RegisterCall("AsciiCharacter", 10 * kMillion, [](CallFixture& fixture) {
    const std::string text(fixture.item_count, 'a');
    fixture.TimeOnce([&] { DoNotOptimize(fixture.mutator.NewString(text).raw()); });
  });
  RegisterCall("AccentedCharacter", 10 * kMillion, [](CallFixture& fixture) {
    const std::string text = std::string(fixture.item_count, 'a') + "é";
    fixture.TimeOnce([&] { DoNotOptimize(fixture.mutator.NewString(text).raw()); });
  });
  RegisterCall("ReadCharacter", 10 * kMillion, [](CallFixture& fixture) {
    const Ref string = fixture.mutator.NewBlankString(fixture.item_count, true).raw();
    fixture.TimeOnce([&] { DoNotOptimize(fixture.mutator.ReadString(string)); });
  });
}

// Times creating a `Root` for each item, one collection while all of them exist, and their release.
template <typename Root>
void TimeRoots(CallFixture& fixture) {
  std::deque<Root> roots;
  fixture.TimeEachNode([&](Handle object) {
    if constexpr (std::is_same_v<Root, Global>) {
      roots.push_back(fixture.mutator.NewGlobal(object));
    } else {
      roots.emplace_back(fixture.mutator, object);
    }
  });
  fixture.TimeOnce([&] {
    fixture.mutator.Collect();
    roots.clear();
  });
}

void RegisterObjectCalls() {
  RegisterCall("Global", kMillion, TimeRoots<Global>);
  RegisterCall("WeakGlobal", kMillion, TimeRoots<WeakGlobal>);
  RegisterCall("Pin", 100'000, TimeRoots<Pin>);
  RegisterCall("IdentityHash", kMillion, [](CallFixture& fixture) {
    fixture.TimeEachNode([&](Handle object) { IdentityHash(fixture.mutator, object); });
  });
  RegisterCall("Synchronized", kMillion, [](CallFixture& fixture) {
    fixture.TimeEachNode([&](Handle object) { const Synchronized lock(fixture.mutator, object); });
  });
  RegisterCall("Inflate", kMillion, [](CallFixture& fixture) {
    fixture.TimeEachNode([&](Handle object) {
      const Synchronized lock(fixture.mutator, object);
      IdentityHash(fixture.mutator, object);
      MonitorNotifyAll(fixture.mutator, object);
    });
  });
  RegisterCall("QueuedReference", kMillion, [](CallFixture& fixture) {
    const References references(fixture.heap);
    ReferenceQueue queue;
    fixture.TimeAndRetain([&] {
      return references.New(fixture.mutator, Strength::kWeak, fixture.mutator.New(fixture.node),
                            &queue);
    });
    fixture.TimeOnce([&] { fixture.mutator.Collect(); });
    fixture.TimeEachItem([&](uint32_t) { DoNotOptimize(queue.Take(fixture.mutator).raw()); });
  });
  RegisterCall("Finalizer", kMillion, [](CallFixture& fixture) {
    FinalizerDaemon daemon(fixture.heap);
    fixture.TimeEachNode([&](Handle object) {
      daemon.RegisterFinalizer(fixture.mutator, object, [](Mutator<>&, Handle) {});
    });
    fixture.TimeOnce([&] {
      fixture.CollectRetained();
      daemon.RunFinalization(fixture.mutator);
    });
  });
  RegisterCall("Cleaner", kMillion, [](CallFixture& fixture) {
    FinalizerDaemon daemon(fixture.heap);
    fixture.TimeEachNode(
        [&](Handle object) { daemon.RegisterCleaner(fixture.mutator, object, [] {}); });
    fixture.TimeOnce([&] {
      fixture.CollectRetained();
      daemon.RunFinalization(fixture.mutator);
    });
  });
}

std::string GetImagePath() {
  return std::filesystem::temp_directory_path() / "lifeline-bench.image";
}

template <void (*kBody)(CallFixture&)>
void TimeOnWholeHeap(CallFixture& fixture) {
  fixture.RetainNodes();
  fixture.heap.WaitUntilIdle();
  fixture.TimeOnce([&] { kBody(fixture); });
}

// These calls process the whole heap, so an item is a live object.
void RegisterWholeHeapCalls() {
  constexpr int kMaxObjectCount = 10 * kMillion;
  RegisterCall("Collect", kMaxObjectCount,
               TimeOnWholeHeap<[](CallFixture& fixture) { fixture.mutator.Collect(); }>);
  RegisterCall("Trim", kMaxObjectCount,
               TimeOnWholeHeap<[](CallFixture& fixture) { fixture.heap.Trim(); }>);
  RegisterCall("MakeZygote", kMaxObjectCount,
               TimeOnWholeHeap<[](CallFixture& fixture) { fixture.heap.MakeZygote(); }>);
  RegisterCall(
      "Inspect", kMaxObjectCount, TimeOnWholeHeap<[](CallFixture& fixture) {
        fixture.mutator.Inspect([](const HeapView& view) { view.ForEachReachable([](Ref) {}); });
      }>);
  RegisterCall("WriteHeapDump", kMaxObjectCount, TimeOnWholeHeap<[](CallFixture& fixture) {
                 std::ofstream null_stream("/dev/null");
                 WriteHeapDump(fixture.mutator, null_stream);
               }>);
  RegisterCall("SaveImage", kMaxObjectCount, [](CallFixture& fixture) {
    fixture.RetainNodes();
    fixture.TimeOnce([&] { SaveImage(fixture.mutator, fixture.retained, GetImagePath()); });
    std::filesystem::remove(GetImagePath());
  });
  RegisterCall("MapImage", kMaxObjectCount, [](CallFixture& fixture) {
    fixture.RetainNodes();
    SaveImage(fixture.mutator, fixture.retained, GetImagePath());
    NodeHeap other({.heap_limit = 2 * kGiB});
    fixture.TimeOnce([&] { MapImage(other.heap, GetImagePath()); });
    std::filesystem::remove(GetImagePath());
  });
}

const bool calls_registered = (RegisterHeapCalls(), RegisterAllocationCalls(),
                               RegisterObjectCalls(), RegisterWholeHeapCalls(), true);

}  // namespace
}  // namespace lifeline

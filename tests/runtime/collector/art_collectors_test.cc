// The behaviour that is specific to ss, cms, cc or cc-gen. The conformance suite tests what all
// collectors have in common.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lifeline/heap.h"
#include "lifeline/locks.h"
#include "lifeline/references.h"

namespace lifeline {
namespace {

constexpr uint64_t kHeapLimit = 8 * kMiB;

struct CollectionNameLog : Listener {
  void OnCollection(const CollectionRecord& record) override {
    entries.emplace_back(record.collector);
  }
  std::vector<std::string> entries;
};

// A deterministic heap with one attached mutator, which logs the name of each collection.
struct TestHeap {
  explicit TestHeap(const char* collector)
      : heap({.collector = collector,
              .heap_limit = kHeapLimit,
              .adaptive_sizing = false,
              .deterministic = true,
              .verify = true}) {
    heap.AddListener(names);
  }

  // Allocates an array of exactly 1 KiB, including its header.
  Ref NewKibArray() { return mutator.NewArray(bytes, 1012).raw(); }
  std::span<Ref> HoldKibArrays(size_t count) {
    const std::span<Ref> slots = scope.Slots(count);
    for (Ref& slot : slots) slot = NewKibArray();
    return slots;
  }
  // Allocates garbage until it triggers a collection, and returns that collection's name.
  std::string AllocateUntilCollected() {
    for (const size_t initial_count = names.entries.size(); names.entries.size() == initial_count;)
      NewKibArray();
    return names.entries.back();
  }

  CollectionNameLog names;
  Heap heap;
  ArrayClass bytes = heap.DefineArrayClass("byte[]", FieldType::kByte);
  ArrayClass references = heap.DefineArrayClass("Object[]", FieldType::kReference);
  Mutator<> mutator{heap};
  HandleScope scope{mutator};
};

TEST(ConcurrentCopying, EvacuatesOldRegionsOnlyUnderThreeQuartersLive) {
  for (const char* collector : {"cc", "cc-gen"}) {
    SCOPED_TRACE(collector);
    TestHeap test_heap(collector);
    const std::span<Ref> slots = test_heap.HoldKibArrays(2048);
    const Handle large =
        test_heap.scope.Hold(test_heap.mutator.NewArray(test_heap.references, 70'000));
    const Ref large_address = large.raw();
    test_heap.mutator.Collect();
    for (size_t i = 0; i < slots.size(); ++i) {
      if (i % 10 >= (i < 1024 ? 8 : 7)) slots[i] = Ref::kNull;
    }
    const Ref dense = slots[500];
    const Ref sparse = slots[1500];
    // cc selects regions by the live bytes that the previous collection measured.
    test_heap.heap.RequestCollection();
    EXPECT_EQ(slots[1500] == sparse, collector == std::string("cc"));
    test_heap.heap.RequestCollection();
    EXPECT_EQ(slots[500], dense);
    EXPECT_NE(slots[1500], sparse);
    test_heap.mutator.Collect();
    EXPECT_NE(slots[500], dense);
    EXPECT_EQ(large.raw(), large_address);
  }
}

TEST(ConcurrentCopying, AYoungCollectionCopiesOnlyNewSurvivors) {
  TestHeap test_heap("cc-gen");
  test_heap.HoldKibArrays(1000);
  EXPECT_EQ(test_heap.AllocateUntilCollected(), "concurrent copying");
  test_heap.HoldKibArrays(10);
  test_heap.heap.ResetStatistics();
  EXPECT_EQ(test_heap.AllocateUntilCollected(), "young concurrent copying");
  EXPECT_EQ(test_heap.heap.statistics().bytes_copied, 10 * kKiB);
  EXPECT_EQ(test_heap.heap.statistics().bytes_marked, 10 * kKiB);
}

TEST(Copying, MovesANearlyFullHeapAroundAPinnedObject) {
  for (const char* collector : {"ss", "cc", "cc-gen"}) {
    SCOPED_TRACE(collector);
    TestHeap test_heap(collector);
    const std::span<Ref> slots = test_heap.HoldKibArrays(kHeapLimit / kKiB * 9 / 10);
    const Ref pinned = slots.front();
    const Pin pin(test_heap.mutator, pinned);
    test_heap.mutator.Collect();
    EXPECT_EQ(slots.front(), pinned);
    EXPECT_GE(test_heap.heap.statistics().bytes_copied, (slots.size() - 256) * kKiB);
  }
}

TEST(MarkSweep, ReusesSlotsInPlaceAndCompactsInTheBackground) {
  TestHeap test_heap("cms");
  const std::span<Ref> slots = test_heap.HoldKibArrays(1000);
  const Ref kept = slots[0];
  const Ref freed = slots[1];
  for (size_t i = 1; i < slots.size(); i += 2) slots[i] = Ref::kNull;
  test_heap.mutator.Collect();
  EXPECT_EQ(test_heap.NewKibArray(), freed);
  EXPECT_EQ(test_heap.AllocateUntilCollected(), "concurrent mark sweep");
  EXPECT_EQ(test_heap.AllocateUntilCollected(), "sticky concurrent mark sweep");
  EXPECT_EQ(slots[0], kept);
  EXPECT_EQ(test_heap.heap.statistics().bytes_copied, 0);

  test_heap.heap.SetProcessState(ProcessState::kBackground);
  EXPECT_EQ(test_heap.names.entries.back(), "marksweep + semispace");
  EXPECT_EQ(test_heap.heap.statistics().bytes_copied, 500 * kKiB);
}

TEST(Copying, KeepsLockWordsAndWeakGlobalsOfObjectsReachableFromTheZygote) {
  for (const char* collector : {"ss", "cms", "cc", "cc-gen"}) {
    SCOPED_TRACE(collector);
    TestHeap test_heap(collector);
    Mutator<>& mutator = test_heap.mutator;
    const Handle immune = test_heap.scope.Hold(mutator.NewArray(test_heap.references, 3));
    test_heap.heap.MakeZygote();
    const Ref address = immune.raw();
    for (uint32_t i = 0; i < 3; ++i) mutator.StoreElement(immune, i, test_heap.NewKibArray());
    const auto load_element = [&](uint32_t i) { return mutator.LoadElement(immune, i).raw(); };
    const auto call_with_element = [&](uint32_t i, auto call) {
      HandleScope scope(mutator);
      return call(mutator, scope.Hold(load_element(i)));
    };
    // Element 0 is hashed and element 1 has a thin lock. Element 2 is both hashed and locked, which
    // inflates its lock to a monitor.
    const uint32_t hashes[] = {call_with_element(0, IdentityHash),
                               call_with_element(2, IdentityHash)};
    for (const uint32_t i : {1, 2}) call_with_element(i, MonitorEnter);
    const WeakGlobal live(mutator, load_element(0));
    const WeakGlobal dead(mutator, test_heap.NewKibArray());

    test_heap.AllocateUntilCollected();
    test_heap.AllocateUntilCollected();
    test_heap.heap.SetProcessState(ProcessState::kBackground);
    EXPECT_GE(test_heap.heap.statistics().bytes_copied, 3 * kKiB);
    EXPECT_EQ(immune.raw(), address);
    EXPECT_EQ(call_with_element(0, IdentityHash), hashes[0]);
    EXPECT_EQ(call_with_element(2, IdentityHash), hashes[1]);
    for (const uint32_t i : {1, 2}) EXPECT_NO_THROW(call_with_element(i, MonitorExit));
    EXPECT_EQ(live.Get(mutator).raw(), load_element(0));
    EXPECT_EQ(dead.Get(mutator).raw(), Ref::kNull);
  }
}

}  // namespace
}  // namespace lifeline

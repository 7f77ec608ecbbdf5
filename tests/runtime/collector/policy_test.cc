// Heap sizing, collection triggers, the heap task daemon, large objects and trimming.

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "tests/support/modelled_graph.h"
#include "tests/support/process.h"

namespace lifeline::test {
namespace {

constexpr uint64_t kNsPerSecond = 1'000'000'000;

std::atomic<uint64_t> fake_now_ns = 0;

uint64_t GetFakeTimeNs() { return fake_now_ns; }

Options ParseOptions(std::initializer_list<std::string_view> settings) {
  Options options;
  for (const std::string_view setting : settings) options.Set(setting);
  return options;
}

// A heap whose clock advances only in AdvanceClock. It keeps the record of its last collection.
class FakeClockHeap : Listener {
 public:
  explicit FakeClockHeap(const Options& options) : heap(options) {
    GetNativeHeap(heap).scheduler.set_clock(GetFakeTimeNs);
    heap.AddListener(*this);
  }

  // Allocates `bytes` in arrays of 1 KiB, which are too small for the large object space.
  void Allocate(uint64_t bytes, bool keep_alive) {
    for (uint64_t allocated = 0; allocated < bytes; allocated += kKiB) {
      const Ref array = mutator.NewArray(byte_array_class_, kKiB - 12).raw();
      if (keep_alive) scope.Hold(array);
    }
  }
  Ref NewLargeArray(uint64_t bytes) {
    return mutator.NewArray(byte_array_class_, bytes - 12).raw();
  }
  void AdvanceClock(uint64_t ns) {
    fake_now_ns += ns;
    heap.WaitUntilIdle();
  }
  uint64_t CountCollections() {
    heap.WaitUntilIdle();
    return heap.statistics().gc_count;
  }
  uint64_t GetHeadroom() const { return heap.usage().target_bytes - heap.usage().used_bytes; }
  uint64_t ReadReservationRss() const {
    return ReadSmapsBytes("Rss", GetNativeHeap(heap).spaces.reservation.base(),
                          GetNativeHeap(heap).spaces.reservation.size());
  }

  CollectionRecord last_collection;
  Heap heap;
  Mutator<> mutator{heap};
  HandleScope scope{mutator};

 private:
  void OnCollection(const CollectionRecord& record) override { last_collection = record; }

  ArrayClass byte_array_class_ = heap.DefineArrayClass("byte[]", FieldType::kByte);
};

TEST(HeapSizer, AFullCollectionLeavesTheSameHeadroomAsArt) {
  const Options options = ParseOptions({"-XX:HeapTargetUtilization=0.5"});
  const auto compute_headroom_mib = [&](uint64_t used_mib, bool foreground) {
    HeapSizer sizer(options);
    sizer.SetForeground(foreground, 0);
    CollectionRecord record;
    record.used_bytes = used_mib * kMiB;
    sizer.OnCollectionEnd(record, {}, true);
    return sizer.target() / kMiB - used_mib;
  };
  EXPECT_EQ(compute_headroom_mib(4, true), 3 * 8);
  EXPECT_EQ(compute_headroom_mib(20, true), 3 * 20);
  EXPECT_EQ(compute_headroom_mib(100, true), 3 * 32);
  EXPECT_EQ(compute_headroom_mib(20, false), 20);
  EXPECT_EQ(compute_headroom_mib(250, true), 6);
}

TEST(HeapSizer, TheFirstCollectionComesAtTheStartSize) {
  FakeClockHeap test_heap(ParseOptions({"-Xms6m", "deterministic"}));
  test_heap.Allocate(5 * kMiB, false);
  EXPECT_EQ(test_heap.CountCollections(), 0);
  test_heap.Allocate(1 * kMiB, false);
  EXPECT_EQ(test_heap.CountCollections(), 1);
}

TEST(HeapSizer, TheGrowthLimitHoldsUntilItIsCleared) {
  FakeClockHeap test_heap(ParseOptions({"-Xmx16m", "-XX:HeapGrowthLimit=4m"}));
  try {
    test_heap.Allocate(5 * kMiB, true);
    ADD_FAILURE() << "the heap grew beyond its growth limit";
  } catch (const OutOfMemoryError& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("Failed to allocate a 1024 byte allocation"));
    EXPECT_TRUE(std::string(error.what()).contains("growth limit 4194304"));
  }
  test_heap.heap.ClearGrowthLimit();
  test_heap.Allocate(8 * kMiB, true);
  EXPECT_EQ(test_heap.heap.usage().limit_bytes, 16 * kMiB);
}

TEST(Policy, NativeAllocationsTriggerACollection) {
  FakeClockHeap test_heap(ParseOptions({"deterministic"}));
  for (int i = 0; i < 100; ++i) {
    test_heap.heap.RegisterNativeAllocation(64 * kMiB);
    test_heap.heap.RegisterNativeFree(64 * kMiB);
  }
  EXPECT_EQ(test_heap.CountCollections(), 0);
  test_heap.heap.RegisterNativeAllocation(128 * kMiB);
  ASSERT_EQ(test_heap.CountCollections(), 1);
  EXPECT_EQ(test_heap.last_collection.cause, Cause::kNativeAlloc);
  // Native bytes that survived that collection count little towards the next one.
  test_heap.heap.RegisterNativeAllocation(64 * kMiB);
  EXPECT_EQ(test_heap.CountCollections(), 1);
  EXPECT_EQ(test_heap.heap.usage().native_bytes, 192 * kMiB);
}

TEST(Policy, ANativeAllocationFarAboveTheThresholdWaitsForTheCollection) {
  FakeClockHeap test_heap(ParseOptions({}));
  test_heap.heap.RegisterNativeAllocation(2 * kGiB);
  EXPECT_EQ(test_heap.heap.statistics().gc_count, 1);
}

TEST(Policy, ExplicitCollectionsCanBeIgnored) {
  FakeClockHeap test_heap(ParseOptions({"-XX:+DisableExplicitGC"}));
  test_heap.mutator.Collect();
  EXPECT_EQ(test_heap.CountCollections(), 0);
  test_heap.heap.RequestCollection();
  EXPECT_EQ(test_heap.CountCollections(), 1);
}

TEST(Policy, MovingToTheBackgroundCompactsAndShrinksTheHeap) {
  FakeClockHeap test_heap(ParseOptions({"-Xms8m"}));
  test_heap.Allocate(4 * kMiB, false);
  test_heap.heap.SetProcessState(ProcessState::kBackground);
  ASSERT_EQ(test_heap.CountCollections(), 1);
  EXPECT_EQ(test_heap.last_collection.cause, Cause::kCollectorTransition);
  EXPECT_EQ(test_heap.GetHeadroom(), 8 * kMiB);

  test_heap.heap.SetProcessState(ProcessState::kForeground);
  test_heap.AdvanceClock(0);
  EXPECT_EQ(test_heap.GetHeadroom(), 24 * kMiB);
  // Too little has been allocated since the last collection for another to be worthwhile.
  test_heap.heap.SetProcessState(ProcessState::kBackground);
  EXPECT_EQ(test_heap.CountCollections(), 1);
}

TEST(Daemon, RunsTasksInTheOrderOfTheirDeadlines) {
  std::string order;
  Task a([&] { order += 'a'; });
  Task b([&] { order += 'b'; });
  Task c([&] { order += 'c'; });
  Scheduler scheduler([](CollectionRequest /*request*/) {});
  scheduler.set_clock(GetFakeTimeNs);
  const uint64_t now = GetFakeTimeNs();
  scheduler.PostTask(a, now + 1 * kNsPerSecond);
  scheduler.PostTask(b, now + 2 * kNsPerSecond);
  scheduler.PostTask(c, now + 3 * kNsPerSecond);
  scheduler.PostTask(a, now + 4 * kNsPerSecond);
  scheduler.PostTask(b, now + 5 * kNsPerSecond, Scheduler::IfQueued::kKeepDueTime);
  fake_now_ns += 3 * kNsPerSecond;
  scheduler.WaitUntilIdle();
  EXPECT_EQ(order, "bc");
  fake_now_ns += 9 * kNsPerSecond;
  scheduler.WaitUntilIdle();
  EXPECT_EQ(order, "bca");
}

TEST(Daemon, MergesRequestsThatArriveBeforeACollectionStarts) {
  std::vector<CollectionRequest> collections;
  std::promise<void> unblock;
  Task blocking_task([&] { unblock.get_future().wait(); });
  Scheduler scheduler([&](CollectionRequest request) { collections.push_back(request); });
  scheduler.PostTask(blocking_task, 0);
  EXPECT_TRUE(scheduler.TryStartCollection({}));
  EXPECT_FALSE(scheduler.TryStartCollection({}));
  scheduler.SetMinNextKind(CollectionKind::kFull);
  unblock.set_value();
  scheduler.WaitUntilIdle();
  ASSERT_EQ(collections.size(), 1);
  EXPECT_EQ(collections[0].kind, CollectionKind::kFull);
}

TEST(Daemon, TrimsFiveSecondsAfterACollection) {
  for (const bool deterministic : {false, true}) {
    FakeClockHeap test_heap(
        ParseOptions({"-Xms16m", deterministic ? "deterministic" : "no-deterministic"}));
    test_heap.Allocate(8 * kMiB, false);
    RunBackgroundCollection(test_heap.mutator);
    test_heap.AdvanceClock(4 * kNsPerSecond);
    // A second collection does not postpone the trim.
    RunBackgroundCollection(test_heap.mutator);
    EXPECT_GE(test_heap.ReadReservationRss(), 8 * kMiB);
    test_heap.AdvanceClock(1 * kNsPerSecond);
    EXPECT_EQ(test_heap.ReadReservationRss() < kMiB, !deterministic);
  }
}

TEST(Daemon, StartsATimeBasedCollectionWhenGarbageHasBeenRetainedLongEnough) {
  for (const std::string_view setting : {"time-based-gc", "no-time-based-gc"}) {
    FakeClockHeap test_heap(ParseOptions({setting}));
    test_heap.mutator.Collect();
    const uint64_t cost_ns = test_heap.last_collection.counts.gc_thread_ns;
    test_heap.Allocate(4 * kMiB, false);
    // The trigger spends 1% of a processor to save 32 MiB, or three times as many bytes in the
    // foreground. This is when a collection that frees 4 MiB breaks even.
    const uint64_t due_ns = 100 * cost_ns * (3 * 32 / 4);
    test_heap.AdvanceClock(due_ns / 2);
    EXPECT_EQ(test_heap.CountCollections(), 1);
    test_heap.AdvanceClock(due_ns + kNsPerSecond);
    EXPECT_EQ(test_heap.CountCollections(), setting == "time-based-gc" ? 2 : 1);
  }
}

TEST(Daemon, AZygotesChildShrinksInStepsAndThenCollects) {
  FakeClockHeap test_heap(ParseOptions({}));
  test_heap.heap.StartZygoteChild();
  EXPECT_EQ(test_heap.heap.usage().target_bytes, 256 * kMiB);
  test_heap.AdvanceClock(2 * kNsPerSecond);
  EXPECT_EQ(test_heap.heap.usage().target_bytes, 64 * kMiB);
  test_heap.AdvanceClock(8 * kNsPerSecond);
  EXPECT_EQ(test_heap.heap.usage().target_bytes, 2 * kMiB);
  test_heap.AdvanceClock(7 * kNsPerSecond);
  EXPECT_EQ(test_heap.CountCollections(), 0);
  test_heap.AdvanceClock(21 * kNsPerSecond);
  EXPECT_EQ(test_heap.CountCollections(), 1);
}

TEST(Daemon, AZygotesChildThatHasCollectedSkipsTheShrinkingSteps) {
  FakeClockHeap test_heap(ParseOptions({}));
  test_heap.heap.StartZygoteChild();
  test_heap.mutator.Collect();
  for (int i = 0; i < 6; ++i) test_heap.AdvanceClock(10 * kNsPerSecond);
  EXPECT_EQ(test_heap.GetHeadroom(), 24 * kMiB);
  EXPECT_EQ(test_heap.CountCollections(), 1);
}

TEST(LargeObjects, EachSpaceFreesZeroesAndReuses) {
  for (const std::string kind : {"freelist", "map", "disabled"}) {
    SCOPED_TRACE(kind);
    FakeClockHeap test_heap(ParseOptions({"-Xmx8m", "verify", "-XX:LargeObjectSpace=" + kind}));
    const Handle kept = test_heap.scope.Hold(test_heap.NewLargeArray(kMiB));
    std::ranges::fill(test_heap.mutator.Elements<uint8_t>(kept), 7);
    EXPECT_EQ(
        GetNativeHeap(test_heap.heap).spaces.reservation.large().Contains(ToOffset(kept.raw())),
        kind != "disabled");
    for (int i = 1; i < 100; ++i) {
      const auto bytes =
          test_heap.mutator.Elements<uint8_t>(test_heap.NewLargeArray(16 * kKiB + i * 2000));
      ASSERT_EQ(std::ranges::count(bytes, 0), std::ssize(bytes));
      std::ranges::fill(bytes, 1);
    }
    EXPECT_EQ(std::ranges::count(test_heap.mutator.Elements<uint8_t>(kept), 7), kMiB - 12);
  }
}

TEST(LargeObjects, TheMapSpaceUnmapsAnObjectAsSoonAsItIsFreed) {
  FakeClockHeap test_heap(ParseOptions({"-Xms16m", "-XX:LargeObjectSpace=map"}));
  const volatile std::byte* const stale =
      test_heap.mutator.Address(test_heap.NewLargeArray(4 * kMiB));
  EXPECT_GE(test_heap.ReadReservationRss(), 4 * kMiB);
  RunBackgroundCollection(test_heap.mutator);
  EXPECT_EQ(test_heap.last_collection.freed_large_objects, 1);
  EXPECT_LT(test_heap.ReadReservationRss(), kMiB);
  EXPECT_NE(RunInChild([&] { std::ignore = *stale == std::byte{1}; }), 0);
}

// Fills a long array, which grows the mark stack to its maximum depth, and keeps every tenth
// object. After a trim, the resident memory must be close to the live bytes.
void ExpectSmallAfterTrim(std::string_view collector) {
  constexpr uint32_t kObjectCount = 1'000'000;
  // The paper's collector keeps the samples in its Bloom filters.
  const uint64_t overhead_bytes = 2 * kMiB + (collector == "lifeline-paper" ? 4 * kMiB : 0);
  const uint64_t before = ReadSmapsBytes("Anonymous");
  FakeClockHeap test_heap(ParseOptions({"collector=" + std::string(collector), "-Xms128m"}));
  Mutator<>& mutator = test_heap.mutator;
  const Class node = test_heap.heap.DefineClass(
      {"Node", {{"a"}, {"b"}, {"c", FieldType::kLong}, {"d", FieldType::kLong}}});
  const ArrayClass nodes = test_heap.heap.DefineArrayClass("Node[]", FieldType::kReference);
  const Handle all_nodes = test_heap.scope.Hold(mutator.NewArray(nodes, kObjectCount));
  const Handle surviving_nodes = test_heap.scope.Hold(mutator.NewArray(nodes, kObjectCount / 10));
  for (uint32_t i = 0; i < kObjectCount; ++i) {
    const Ref object = mutator.New(node).raw();
    mutator.StoreElement(all_nodes, i, object);
    if (i % 10 == 0) mutator.StoreElement(surviving_nodes, i / 10, object);
  }
  RunBackgroundCollection(mutator, CollectionKind::kFull);
  all_nodes.Set(nullptr);
  test_heap.heap.Trim();
  const uint64_t live_bytes = kObjectCount / 10 * (node.bytes + sizeof(Ref));
  const uint64_t rss = std::max(ReadSmapsBytes("Anonymous"), before) - before;
  std::printf("%s: %.2f MB live, %.2f MB resident\n", std::string(collector).c_str(),
              live_bytes / 1e6, rss / 1e6);
  EXPECT_LE(rss, live_bytes * 1.2 + overhead_bytes);
}

TEST(Trim, LeavesLittleMoreThanTheLiveBytesResident) {
  for (const CollectorInfo& collector : Collectors()) {
    EXPECT_EQ(RunInChild([&] {
                // Release the memory that earlier tests have freed, which would otherwise be
                // subtracted from the measurement.
                Heap().Trim();
                ExpectSmallAfterTrim(collector.name);
              }),
              0);
  }
}

}  // namespace
}  // namespace lifeline::test

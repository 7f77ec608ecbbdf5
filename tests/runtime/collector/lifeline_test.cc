// Tests of the collectors `lifeline` and `lifeline-paper` on a running heap.

#include "runtime/lifeline/alignment/lgp.h"
#include "tests/support/expected_movers.h"
#include "tests/support/modelled_graph.h"

namespace lifeline::test {
namespace {

TEST(Lgp, ReportsAFieldAsMutableOnceEveryFilterLayerHasSampledIt) {
  Heap heap(MakeSmallHeapOptions("cmc"));
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  const Class type = heap.DefineClass({"Pair", {{"a"}, {"b"}}});
  std::ignore = mutator.New(type).raw();
  const Handle pair = scope.Hold(mutator.New(type));
  const auto get_address = [&] { return mutator.Address(pair.raw()); };
  Lgp lgp(heap.options(), 64 * kKiB);
  lgp.Sample(GetAttachedThread(mutator), get_address(), 8);
  lgp.Sample(GetAttachedThread(mutator), get_address(), 8);
  EXPECT_FALSE(lgp.IsMutable(Lgp::GetKey(get_address()), 8));

  const std::byte* const before = get_address();
  mutator.Collect();
  ASSERT_NE(get_address(), before);
  lgp.Sample(GetAttachedThread(mutator), get_address(), 8);
  EXPECT_TRUE(lgp.IsMutable(Lgp::GetKey(get_address()), 8));
  EXPECT_FALSE(lgp.IsMutable(Lgp::GetKey(get_address()), 12));
  lgp.Release();
  EXPECT_FALSE(lgp.IsMutable(Lgp::GetKey(get_address()), 8));
}

// A heap of linked lists whose nodes are allocated round-robin, so that every page holds nodes of
// every list.
class InterleavedLists {
 public:
  static constexpr uint32_t kListCount = 16;

  explicit InterleavedLists(const Options& options, uint32_t length = 8192)
      : heap(options), mutator(heap), scope_(mutator), heads(scope_.Slots(kListCount)) {
    const Class node = heap.DefineClass({"Node", {{"next"}, {"value", FieldType::kLong}}});
    const auto next = heap.FindField<Ref>(node, "next");
    for (uint32_t i = 0; i < kListCount * length; ++i) {
      const Ref new_object = mutator.New(node).raw();
      mutator.Store(new_object, next, heads[i % kListCount]);
      heads[i % kListCount] = new_object;
    }
  }

  Statistics DropEveryOtherListAndCollect() {
    for (uint32_t i = 0; i < kListCount; i += 2) heads[i] = Ref::kNull;
    heap.ResetStatistics();
    RunBackgroundCollection(mutator, CollectionKind::kFull);
    return heap.statistics();
  }

  Heap heap;
  Mutator<> mutator;

 private:
  HandleScope scope_;

 public:
  std::span<Ref> heads;
};

TEST(LifelinePaper, RemapsAlignedListsThatCmcRemapMustCopy) {
  if (!IsMoverExpected("move")) GTEST_SKIP() << "this machine has no UFFDIO_MOVE";
  const auto measure_copied_fraction = [](const char* collector) {
    InterleavedLists lists(MakeSmallHeapOptions(collector));
    for (int i = 0; i < 6; ++i) RunBackgroundCollection(lists.mutator);
    const Statistics statistics = lists.DropEveryOtherListAndCollect();
    return 1.0 * statistics.bytes_copied / statistics.bytes_marked;
  };
  EXPECT_LT(measure_copied_fraction("lifeline-paper"), 0.1);
  EXPECT_GT(measure_copied_fraction("cmc-remap"), 0.9);
}

TEST(Zcgc, RecyclesFramesWhenTheHighestPagesMoveToTheLowestAddresses) {
  if (!IsMoverExpected("move")) GTEST_SKIP() << "this machine has no UFFDIO_MOVE";
  InterleavedLists lists(MakeSmallHeapOptions("cmc-remap"));
  HandleScope scope(lists.mutator);
  const ArrayClass type = lists.heap.DefineArrayClass("Object[]", FieldType::kReference);
  scope.Hold(lists.mutator.NewArray(type, 8 * PageSize()));
  const Statistics statistics = lists.DropEveryOtherListAndCollect();
  EXPECT_GT(statistics.bytes_remapped, 0U);
  EXPECT_LT(statistics.bytes_copied_by_kernel, statistics.bytes_copied / 2);
}

TEST(Lifeline, EvacuatesIntoTheCopyReserveAndEndsWithinTheHeapLimit) {
  Options options = MakeSmallHeapOptions("lifeline");
  options.heap_limit = 3 * kMiB + 64 * kKiB;
  options.deterministic = true;
  InterleavedLists lists(options);
  // No page is free, and the holes are too small to use.
  EXPECT_GT(lists.DropEveryOtherListAndCollect().bytes_copied, 0U);
  uint64_t used_run_bytes = 0;
  for (const Extent run :
       GetNativeHeap(lists.heap)
           .spaces.pool.FindUsedRuns(GetNativeHeap(lists.heap).spaces.reservation.moving())) {
    used_run_bytes += run.size();
  }
  EXPECT_EQ(GetNativeHeap(lists.heap).spaces.pool.used_bytes(), used_run_bytes);
  EXPECT_LT(used_run_bytes, 3 * kMiB);
}

// An evacuation scans the live objects for references to the evacuated pages, so one sparse page is
// worth evacuating in a small heap and not in a large one.
TEST(Lifeline, DoesNotEvacuateOneSparsePageOfALargeHeap) {
  const auto measure_bytes_copied = [](uint64_t dense_bytes) {
    Options options = MakeSmallHeapOptions("lifeline");
    options.heap_limit = 64 * kMiB;
    options.waste_budget = 0;
    options.reuse_holes = false;
    Heap heap(options);
    Mutator<> mutator(heap);
    const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
    HandleScope scope(mutator);
    scope.Hold(mutator.NewArray(type, (dense_bytes - 12) / sizeof(Ref)));
    scope.Hold(mutator.NewArray(type, 1));
    RunBackgroundCollection(mutator, CollectionKind::kFull);
    return heap.statistics().bytes_copied;
  };
  EXPECT_GT(measure_bytes_copied(16 * PageSize()), 0U);
  EXPECT_EQ(measure_bytes_copied(2048 * PageSize()), 0U);
}

TEST(Lifeline, SlidesWhereAnEvacuationWouldMakeALongPause) {
  Options options = MakeSmallHeapOptions("lifeline");
  options.heap_limit = 50 * kMiB;
  options.deterministic = true;
  options.verify = false;
  InterleavedLists lists(options, 128 * 1024);
  EXPECT_EQ(lists.DropEveryOtherListAndCollect().bytes_copied, 0U);
  EXPECT_GT(lists.DropEveryOtherListAndCollect().bytes_copied, 20 * kMiB);
  EXPECT_EQ(lists.DropEveryOtherListAndCollect().bytes_copied, 0U);
}

TEST(MarkCompact, ReportsNoEvacuatedPagesWhenAPinCancelsTheRelocation) {
  struct EvacuatedPageCounter final : Listener {
    bool WantsDetail() const override { return true; }
    void OnCollection(const CollectionRecord& record) override {
      evacuated_pages =
          std::ranges::count(record.detail.pages, PageFate::kEvacuated, &PageRecord::fate);
    }
    ptrdiff_t evacuated_pages = -1;
  } counter;
  InterleavedLists lists(MakeSmallHeapOptions("cmc"));
  lists.heap.AddListener(counter);
  {
    const Pin pin(lists.mutator, lists.heads[1]);
    lists.DropEveryOtherListAndCollect();
    EXPECT_EQ(counter.evacuated_pages, 0);
  }
  lists.DropEveryOtherListAndCollect();
  EXPECT_GT(counter.evacuated_pages, 0);
}

TEST(Lifeline, AllocatesInHolesWithoutDirtyingTheirNeighboursCards) {
  Heap heap(MakeSmallHeapOptions("lifeline"));
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  const std::span<Ref> survivors = scope.Slots(64);
  for (Ref& slot : survivors) {
    slot = mutator.NewArray(type, 1).raw();
    std::ignore = mutator.NewArray(type, 200).raw();
  }
  RunBackgroundCollection(mutator);
  const Handle new_object = scope.Hold(mutator.NewArray(type, 1));
  ASSERT_LT(new_object.raw(), survivors.back());
  const Card& card =
      GetNativeHeap(heap).spaces.cards.data()[(ToOffset(new_object.raw()) + 12) >> kCardShift];
  mutator.StoreElement(new_object, 0, survivors.front());
  EXPECT_EQ(card, Card::kClean);

  RunBackgroundCollection(mutator);
  const Ref young_object = mutator.NewArray(type, 1).raw();
  mutator.StoreElement(new_object, 0, young_object);
  EXPECT_EQ(card, Card::kDirty);
  EXPECT_EQ(heap.statistics().bytes_copied, 0U);
}

// The write barrier of the C API tests the bit without checking which barrier the heap uses.
TEST(NewBit, IsSetOnlyForTheBarrierThatSkipsCards) {
  const auto is_new_bit_set = [](bool sampled_cuts) {
    Options options = MakeSmallHeapOptions("lifeline");
    options.sampled_cuts = sampled_cuts;
    Heap heap(options);
    Mutator<> mutator(heap);
    const ArrayClass bytes = heap.DefineArrayClass("byte[]", FieldType::kByte);
    HandleScope scope(mutator);
    for (Ref& slot : scope.Slots(1000)) {
      slot = mutator.NewArray(bytes, 100).raw();
      std::ignore = mutator.NewArray(bytes, 1000).raw();
    }
    RunBackgroundCollection(mutator);
    std::ignore = mutator.NewArray(bytes, 100).raw();
    return mutator.state().new_bit != 0;
  };
  EXPECT_TRUE(is_new_bit_set(false));
  EXPECT_FALSE(is_new_bit_set(true));
}

}  // namespace
}  // namespace lifeline::test

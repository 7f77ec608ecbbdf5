#include <sched.h>
#include <sys/resource.h>

#include <bit>
#include <cstring>
#include <thread>

#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/marking/marker.h"
#include "runtime/os/sync_point.h"
#include "tests/support/modelled_graph.h"
#include "tests/support/page_access_counter.h"
#include "tests/support/process.h"

namespace lifeline::test {
namespace {

// Roots one array that refers to more objects than fit in a marking thread's local stack.
void HoldManyArrays(Heap& heap, Mutator<>& mutator, HandleScope& scope) {
  constexpr uint32_t kCount = 50'000;
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  const Handle outer_array = scope.Hold(mutator.NewArray(type, kCount));
  for (uint32_t i = 0; i < kCount; ++i)
    mutator.StoreElement(outer_array, i, mutator.NewArray(type, i % 7));
}

TEST(ParallelMarkingResult, ProducesTheSameBitmapAsSerialMarking) {
  Heap heap(MakeSmallHeapOptions("cmc"));
  Mutator<> mutator(heap);
  ModelledGraph graph(heap, mutator, 4);
  graph.Mutate(20000);
  HandleScope scope(mutator);
  HoldManyArrays(heap, mutator, scope);
  const HeapReservation& reservation = GetNativeHeap(heap).spaces.reservation;
  const auto mark = [&](MarkBitmap& marks, uint32_t helper_count) {
    Marker marker(reservation, marks, heap.options().heap_limit);
    marker.MarkRoots(GetAttachedThread(mutator).roots());
    return helper_count == 0 ? marker.Drain() : marker.DrainInParallel(helper_count).scanned_bytes;
  };
  MarkBitmap serial_marks(reservation.size(), reservation.page_bytes());
  const uint64_t expected_bytes = mark(serial_marks, 0);
  const size_t bitmap_bytes =
      MarkBitmap::GetBlockIndex(reservation.size()) * sizeof(MarkBitmap::Block);
  for (const uint32_t helper_count : {1, 2, 7, 7, 7}) {
    MarkBitmap parallel_marks(reservation.size(), reservation.page_bytes());
    EXPECT_EQ(mark(parallel_marks, helper_count), expected_bytes);
    EXPECT_EQ(std::memcmp(serial_marks.blocks(), parallel_marks.blocks(), bitmap_bytes), 0);
    for (Offset page = reservation.moving().begin; page < reservation.moving().end;
         page += PageSize()) {
      ASSERT_EQ(parallel_marks.FindObjectSpanning(page), serial_marks.FindObjectSpanning(page));
    }
  }
}

TEST(ParallelMarkingResult, IsUsedOnlyWhileAMutatorWaitsForTheCollection) {
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  if (CPU_COUNT(&cores) == 1) GTEST_SKIP() << "this process may use only one core";
  const auto count_bytes_marked_in_parallel = [](uint32_t thread_count, bool mutator_waits) {
    Options options = MakeSmallHeapOptions("lifeline");
    options.heap_limit = 2 * kMiB;
    options.marking_threads = thread_count;
    Heap heap(options);
    Mutator<> mutator(heap);
    HandleScope scope(mutator);
    HoldManyArrays(heap, mutator, scope);
    mutator_waits ? mutator.Collect() : RunBackgroundCollection(mutator);
    return heap.statistics().bytes_marked_in_parallel;
  };
  EXPECT_GT(count_bytes_marked_in_parallel(2, true), 0U);
  EXPECT_EQ(count_bytes_marked_in_parallel(2, false), 0U);
  EXPECT_EQ(count_bytes_marked_in_parallel(1, true), 0U);
}

// A linked list offers no parallelism. Threads that handed it back and forth would block, which the
// count of voluntary context switches shows.
TEST(ParallelMarkingResult, DoesNotPassAListBetweenThreads) {
  constexpr int kNodeCount = 100'000;
  Heap heap(MakeSmallHeapOptions("cmc"));
  Mutator<> mutator(heap);
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  const Global head = mutator.NewGlobal(nullptr);
  HandleScope scope(mutator);
  const Handle node = scope.Hold(nullptr);
  for (int i = 0; i < kNodeCount; ++i) {
    node.Set(mutator.NewArray(type, 2));
    mutator.StoreElement(node, 0, head);
    mutator.StoreElement(node, 1, mutator.NewArray(type, 0));
    head.Set(node);
  }
  const HeapReservation& reservation = GetNativeHeap(heap).spaces.reservation;
  MarkBitmap marks(reservation.size(), reservation.page_bytes());
  Marker marker(reservation, marks, heap.options().heap_limit);
  marker.MarkRoots(GetAttachedThread(mutator).roots());
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_SELF, &before);
  EXPECT_EQ(marker.DrainInParallel(1).scanned_bytes, kNodeCount * (24 + 16));
  getrusage(RUSAGE_SELF, &after);
  EXPECT_LT(after.ru_nvcsw - before.ru_nvcsw, 50);
}

TEST(Remark, DefersAnArrayThatExceedsItsBudget) {
  Heap heap(MakeSmallHeapOptions("lifeline"));
  Mutator<> mutator(heap);
  ConcurrentMarker marker(GetNativeHeap(heap).context, 0);
  const auto run_in_native_region = [&](auto step) {
    const NativeRegion native(mutator);
    step();
  };
  const auto try_remark = [&] {
    bool finished = false;
    mutator.Inspect([&](const HeapView&) { finished = marker.TryFinishMarking(128 * kKiB); });
    return finished;
  };
  run_in_native_region([&] { marker.MarkApproximately(true); });
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  const Global array = mutator.NewGlobal(mutator.NewArray(type, kMiB / 4));
  ASSERT_FALSE(try_remark());
  run_in_native_region([&] { marker.RunConcurrentPasses(); });
  EXPECT_TRUE(try_remark());
  marker.ProcessReferences();
  EXPECT_EQ(heap.statistics().bytes_marked, ArrayBytes(sizeof(Ref), kMiB / 4));
}

TEST(Remark, DoesNotPauseWhileTheProgramKeepsUpWithTheMarker) {
  static constexpr int kBusyPassCount = 10;
  static std::atomic<int> started_passes;
  static std::atomic<int> fed_passes;
  started_passes = fed_passes = 0;
  Heap heap(MakeSmallHeapOptions("lifeline"));
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  // Each of the first kBusyPassCount concurrent passes waits until the mutator has allocated
  // another 512 KiB for it to mark.
  os::sync_point_hook = [](std::string_view name) {
    if (name != "cards aged") return;
    for (const int pass = std::min(++started_passes, kBusyPassCount); fed_passes < pass;)
      std::this_thread::yield();
  };
  heap.RequestCollection();
  for (; fed_passes < kBusyPassCount && heap.statistics().gc_count == 0; mutator.Poll()) {
    if (fed_passes == started_passes) continue;
    scope.Hold(mutator.NewArray(type, kMiB / 8));
    ++fed_passes;
  }
  heap.WaitUntilIdle();
  os::sync_point_hook = nullptr;
  EXPECT_EQ(fed_passes, kBusyPassCount);
}

// An overflow of the stack would write into another mapping and might go unnoticed, so the test
// checks how much address space the marker reserves.
TEST(MarkStack, IsSizedForTheHeapLimitAndNotTheGrowthLimit) {
  const Heap heap({.heap_limit = 256 * kMiB, .growth_limit = kMiB});
  const uint64_t before = ReadSmapsBytes("Size");
  const ConcurrentMarker marker(GetNativeHeap(heap).context, 0);
  EXPECT_GE(ReadSmapsBytes("Size") - before, 256 * kMiB / kHeaderBytes * sizeof(Ref));
}

// The relocator updates a wide instance one page at a time. If each call read the class's whole
// list of reference offsets, that would take quadratic time.
TEST(ObjectLayout, FindsTheSlotsInARangeInLogarithmicTime) {
  constexpr size_t kListPageCount = 256;
  const size_t field_count = kListPageCount * PageSize() / sizeof(uint32_t);
  ClassInfo info;
  for (size_t i = 0; i < field_count; ++i) info.references.push_back(kHeaderBytes + 4 * i);

  for (const size_t index : {size_t{0}, field_count / 3, field_count - 3}) {
    const uint32_t begin = info.references[index];
    std::vector<uint32_t> slots;
    const size_t accessed_pages =
        CountAccessedPages(std::as_bytes(std::span(info.references)), [&] {
          ObjectModel::ForEachSlotInRange({.kind = LayoutKind::kWide, .info = &info}, begin,
                                          begin + 12,
                                          [&](uint32_t offset) { slots.push_back(offset); });
        });
    EXPECT_GT(accessed_pages, 0);
    EXPECT_EQ(slots, (std::vector<uint32_t>{begin, begin + 4, begin + 8}));
    // A binary search reads one page for each halving, and the slots may span two more.
    EXPECT_LE(accessed_pages, std::bit_width(kListPageCount) + 2) << "at field " << index;
  }
}

}  // namespace
}  // namespace lifeline::test

// Runs the collectors through the binding seam, on a library that is compiled for mock_binding.h.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "lifeline/error.h"
#include "runtime/heap/collector/mark_compact/cmc.h"
#include "runtime/heap/collector/mark_compact/mark_compact.h"
#include "runtime/heap/core/heap_core.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/lifeline/collector_registry.h"
#include "tests/support/expected_movers.h"

namespace lifeline {

// The C++ API, which defines this for the tests' list of movers, is not part of this library.
MoverChoice ProbeMover() {
  return {std::string(os::NameOf(os::PageMover(std::nullopt).kind())), ""};
}

namespace mock {
namespace {

// What a virtual machine would emit around the seam: allocation, stores and their barriers.
class MockVm {
 public:
  explicit MockVm(const Options& options) : heap(options, FindCollectorFactory(options.collector)) {
    roots.resize(kRootCount);
  }
  ~MockVm() {
    heap.waiter.RunWait(Cause::kExplicit, [this] { heap.scheduler.WaitUntilIdle(); });
  }

  Ref Allocate(ClassWord class_word, uint32_t slot_count) {
    heap.host.PollSafepoint(thread_);
    const uint32_t bytes =
        RoundUp(kSlotsOffset + 4 * slot_count + (class_word == kArray ? 0 : 4), 8);
    Ref object{BumpAllocate(Host::tlab, bytes)};
    if (object == Ref::kNull) {
      thread_.state().tlab = std::exchange(Host::tlab, {});
      object = Ref{heap.allocator.Allocate(thread_, bytes, Placement::kMoving)};
      Host::tlab = thread_.state().tlab;
    }
    StoreOnce(&GetWord(object, kSlotCountOffset), slot_count);
    StoreOnce(&GetWord(object, kClassOffset), std::to_underlying(class_word));
    StoreOnce(&GetWord(object, 0), 1U);
    PublicationFence();
    return object;
  }

  static Ref LoadSlot(Ref object, uint32_t index) {
    return Ref{LoadOnce(&GetWord(object, kSlotsOffset + 4 * index))};
  }

  void StoreSlot(Ref object, uint32_t index, Ref value) {
    const uint32_t offset = kSlotsOffset + 4 * index;
    StoreOnce(&GetWord(object, offset), ToOffset(value));
    const Offset marked = ToOffset(object) + (GetWord(object, kClassOffset) == kArray ? offset : 0);
    StoreOnce(thread_.state().cards + (marked >> 9), Card{0});
    if (heap.collector.barrier() == Barrier::kSampling && --thread_.state().stores_to_sample == 0) {
      thread_.state().stores_to_sample = heap.collector->SampleStore(thread_, object, offset);
    }
  }

  void Collect(CollectionKind kind) {
    heap.waiter.RunWait(Cause::kExplicit,
                        [&] { heap.scheduler.CollectAndWait({Cause::kExplicit, kind}); });
  }

  static constexpr size_t kRootCount = 3;
  HeapCore heap;
  std::vector<Ref>& roots = heap.host.roots;

 private:
  Thread& thread_ = heap.host.thread();
};

uint32_t& GetId(Ref pair) { return GetWord(pair, kSlotsOffset + 8); }

class BindingTest : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  MockVm vm{{.collector = std::get<0>(GetParam()),
             .mover = std::get<1>(GetParam()),
             .heap_limit = 2 * kMiB,
             .adaptive_sizing = false,
             .verify = true,
             .waste_budget = 0}};
};

TEST_P(BindingTest, KeepsARandomGraphIntactWhileObjectsMove) {
  constexpr uint32_t kArrayLength = 5001;
  // The ids that each element and each pair's two slots should refer to. 0 stands for null.
  std::vector<uint32_t> expected_elements(kArrayLength);
  std::vector<std::array<uint32_t, 2>> expected_slots(1);
  vm.roots[0] = vm.Allocate(kArray, kArrayLength);
  std::minstd_rand random(1);

  while (vm.heap.counters.Get(&Statistics::relocation_count) < 6) {
    ASSERT_LT(expected_slots.size(), 20'000'000) << "the collector moves nothing";
    for (int step = 0; step < 20'000; ++step) {
      const Ref pair = vm.Allocate(kPair, 2);
      const uint32_t id = GetId(pair) = expected_slots.size();
      expected_slots.emplace_back();
      if (random() % 4 != 0) continue;
      // It replaces an element, or becomes a child of one.
      const uint32_t index = random() % kArrayLength;
      const uint32_t choice = random() % 3;
      if (choice == 2 || expected_elements[index] == 0) {
        vm.StoreSlot(vm.roots[0], index, pair);
        expected_elements[index] = id;
      } else {
        vm.StoreSlot(MockVm::LoadSlot(vm.roots[0], index), choice, pair);
        expected_slots[expected_elements[index]][choice] = id;
      }
    }
    const auto get_id = [](Ref pair) { return pair == Ref::kNull ? 0 : GetId(pair); };
    for (uint32_t index = 0; index < kArrayLength; ++index) {
      const Ref pair = MockVm::LoadSlot(vm.roots[0], index);
      ASSERT_EQ(get_id(pair), expected_elements[index]);
      for (uint32_t slot = 0; slot < 2 && pair != Ref::kNull; ++slot) {
        ASSERT_EQ(get_id(MockVm::LoadSlot(pair, slot)), expected_slots[GetId(pair)][slot]);
      }
    }
  }
}

TEST_P(BindingTest, UpdatesWeakSlotsAndWeakRootsAndClearsThemWithTheirReferent) {
  vm.Allocate(kArray, 3000);
  vm.roots[0] = vm.Allocate(kPair, 2);
  vm.roots[1] = vm.Allocate(kWeakReference, 1);
  vm.StoreSlot(vm.roots[1], 0, vm.roots[0]);
  const Ref old_address = vm.heap.host.weak_root = vm.roots[0];

  vm.Collect(CollectionKind::kFullCompacting);
  ASSERT_NE(vm.roots[0], old_address);
  EXPECT_EQ(MockVm::LoadSlot(vm.roots[1], 0), vm.roots[0]);
  EXPECT_EQ(vm.heap.host.weak_root, vm.roots[0]);

  vm.roots[0] = Ref::kNull;
  vm.Collect(CollectionKind::kFull);
  EXPECT_EQ(MockVm::LoadSlot(vm.roots[1], 0), Ref::kNull);
  EXPECT_EQ(vm.heap.host.weak_root, Ref::kNull);
}

TEST_P(BindingTest, ClearsAWeakSlotThatOnlyADirtyCardReveals) {
  vm.roots[0] = vm.Allocate(kWeakReference, 1);
  vm.Collect(CollectionKind::kFullCompacting);
  vm.Collect(CollectionKind::kFull);
  const Ref referent = vm.Allocate(kPair, 2);
  vm.StoreSlot(vm.roots[0], 0, referent);
  vm.Collect(CollectionKind::kAuto);
  EXPECT_EQ(MockVm::LoadSlot(vm.roots[0], 0), Ref::kNull);
}

TEST_P(BindingTest, ClearsSoftSlotsOnlyBeforeRunningOutOfMemory) {
  constexpr uint32_t kOverHalfTheHeap = 300'000;
  vm.roots[0] = vm.Allocate(kSoftReference, 1);
  const Ref referent = vm.Allocate(kArray, kOverHalfTheHeap);
  vm.StoreSlot(vm.roots[0], 0, referent);
  vm.Collect(CollectionKind::kFullCompacting);
  ASSERT_NE(MockVm::LoadSlot(vm.roots[0], 0), Ref::kNull);

  vm.roots[1] = vm.Allocate(kArray, kOverHalfTheHeap);
  EXPECT_EQ(MockVm::LoadSlot(vm.roots[0], 0), Ref::kNull);
  EXPECT_THROW(vm.Allocate(kArray, kOverHalfTheHeap), OutOfMemoryError);
}

INSTANTIATE_TEST_SUITE_P(EveryCollectorAndMover, BindingTest,
                         testing::Combine(testing::Values("cmc", "cmc-paper", "cmc-remap",
                                                          "cmc-gen", "lifeline-paper", "lifeline"),
                                          testing::ValuesIn(test::GetExpectedMovers())));

TEST(Binding, CountsTheCpuTimeOfAPauseThatRunsOnAnotherThread) {
  constexpr uint64_t kPauseCpuNs = 20'000'000;
  struct BusyPlanner : CmcPlanner {
    using CmcPlanner::CmcPlanner;
    // It is called in the remark pause.
    bool WillSlide(const Cycle& /*cycle*/) const override {
      for (const uint64_t start_ns = os::GetThreadCpuNs();
           os::GetThreadCpuNs() - start_ns < kPauseCpuNs;) {
      }
      return true;
    }
  };
  MockVm vm({.collector = "cmc", .heap_limit = 2 * kMiB});
  vm.heap.collector.Replace(std::make_unique<MarkCompact>(
      vm.heap.context, std::make_unique<BusyPlanner>(vm.heap.spaces.marks)));
  vm.Collect(CollectionKind::kFull);
  EXPECT_GE(vm.heap.counters.Get(&Statistics::gc_thread_ns), kPauseCpuNs);
}

TEST(Binding, RefusesTheCollectorsThatNeedTheNativeLockWord) {
  for (const char* name : {"ss", "cms", "cc", "cc-gen"}) {
    EXPECT_THROW(FindCollectorFactory(name), UsageError) << name;
  }
}

}  // namespace
}  // namespace mock
}  // namespace lifeline

// Stops the default collector between its remark and its flip, while another thread mutates the
// heap.

#include <gtest/gtest.h>

#include <semaphore>

#include "runtime/os/sync_point.h"
#include "tests/stress/hooks.h"
#include "tests/support/modelled_graph.h"

namespace lifeline::stress {
namespace {

using test::RunBackgroundCollection;

// A heap of small live arrays, each followed by a dead one.
class SparsePages : public testing::Test {
 protected:
  static constexpr uint32_t kSurvivorCount = 1000;

  void FillHeap(double waste_budget, bool reuse_holes = true) {
    Options options = test::MakeSmallHeapOptions("lifeline");
    options.heap_limit = 4 * kMiB;
    options.waste_budget = waste_budget;
    options.reuse_holes = reuse_holes;
    heap.emplace(options);
    type = heap->DefineArrayClass("Object[]", FieldType::kReference);
    Mutator<>& main_mutator = mutator.emplace(*heap);
    survivors = main_mutator.NewGlobal(main_mutator.NewArray(type, kSurvivorCount));
    for (uint32_t i = 0; i < kSurvivorCount; ++i) {
      main_mutator.StoreElement(survivors, i, main_mutator.NewArray(type, 1));
      std::ignore = main_mutator.NewArray(type, i < kSurvivorCount / 2 ? 3 : 200).raw();
    }
  }

  std::optional<Heap> heap;
  ArrayClass type;
  std::optional<Mutator<>> mutator;
  Global survivors;
};

TEST_F(SparsePages, HolesStayAllocatableWhileTheNextCollectionPlans) {
  FillHeap(1);
  RunBackgroundCollection(*mutator);
  Ref new_array = Ref::kNull;
  const Breakpoint breakpoint({Phase::kPlan}, [&] {
    Mutator<> other(*heap);
    new_array = other.NewArray(type, 5).raw();
    other.StoreElement(survivors, 0, new_array);
  });
  RunBackgroundCollection(*mutator, CollectionKind::kFull);
  EXPECT_LT(new_array, mutator->LoadElement(survivors, kSurvivorCount - 1).raw());
  EXPECT_EQ(mutator->Length(mutator->LoadElement(survivors, 0)), 5U);
}

TEST_F(SparsePages, ReferencesStoredBeforeAndAfterRememberedSetRefinementAreUpdated) {
  FillHeap(0);
  constexpr uint32_t kEvacuatedIndex = kSurvivorCount - 100;
  const Ref before = mutator->LoadElement(survivors, kEvacuatedIndex).raw();
  {
    uint32_t stop_count = 0;
    const Breakpoint breakpoint({Phase::kPlan, Phase::kFlip}, [&] {
      Mutator<> other(*heap);
      if (stop_count == 0) other.StoreElement(survivors, 0, other.NewArray(type, 2));
      const Ref black_array = other.LoadElement(survivors, 0).raw();
      other.StoreElement(black_array, stop_count++, other.LoadElement(survivors, kEvacuatedIndex));
    });
    RunBackgroundCollection(*mutator, CollectionKind::kFull);
    ASSERT_EQ(stop_count, 2U);
  }
  // Only a card keeps the new array alive.
  RunBackgroundCollection(*mutator);
  const Ref after = mutator->LoadElement(survivors, kEvacuatedIndex).raw();
  EXPECT_NE(after, before);
  const Ref black_array = mutator->LoadElement(survivors, 0).raw();
  EXPECT_EQ(mutator->LoadElement(black_array, 0).raw(), after);
  EXPECT_EQ(mutator->LoadElement(black_array, 1).raw(), after);
}

TEST_F(SparsePages, AnEvacueeThatRefersToABlackObjectGetsADirtyCardAtItsNewAddress) {
  FillHeap(0);
  constexpr uint32_t kEvacuatedIndex = kSurvivorCount - 100;
  const Ref before = mutator->LoadElement(survivors, kEvacuatedIndex).raw();
  {
    const Breakpoint breakpoint({Phase::kPlan}, [&] {
      Mutator<> other(*heap);
      const Ref black_array = other.NewArray(type, 2).raw();
      other.StoreElement(other.LoadElement(survivors, kEvacuatedIndex), 0, black_array);
    });
    RunBackgroundCollection(*mutator, CollectionKind::kFull);
  }
  ASSERT_NE(mutator->LoadElement(survivors, kEvacuatedIndex).raw(), before);
  // In a young collection, only that card keeps the black array alive.
  RunBackgroundCollection(*mutator);
  ASSERT_EQ(heap->statistics().full_gc_count, 1U);
  const Ref evacuee = mutator->LoadElement(survivors, kEvacuatedIndex).raw();
  EXPECT_EQ(mutator->Length(mutator->LoadElement(evacuee, 0)), 2U);
}

TEST_F(SparsePages, ATlabMayFillDuringAPassOfRememberedSetRefinement) {
  FillHeap(0, false);
  const ArrayClass ints = heap->DefineArrayClass("int[]", FieldType::kInt);
  static std::binary_semaphore stopped(0);
  static std::binary_semaphore resumed(0);
  os::sync_point_hook = [](std::string_view name) {
    if (!name.starts_with("remembered set")) return;
    stopped.release();
    resumed.acquire();
  };
  GetNativeHeap(*heap).scheduler.TryStartCollection({Cause::kBackground, CollectionKind::kFull});
  for (uint32_t stop_index = 0; stop_index < 2; ++stop_index) {
    {
      const NativeRegion native(*mutator);
      stopped.acquire();
    }
    // Seven such arrays end in the middle of a TLAB, and their elements are not valid class words.
    for (uint32_t i = 0; i < 7; ++i) {
      mutator->StoreElement(survivors, i, mutator->NewArray(ints, 2500));
      std::ranges::fill(mutator->Elements<int32_t>(mutator->LoadElement(survivors, i)), INT32_MAX);
    }
    if (stop_index == 1) os::sync_point_hook = nullptr;
    resumed.release();
  }
  RunBackgroundCollection(*mutator);
  EXPECT_GT(heap->statistics().relocation_count, 0U);
  EXPECT_EQ(mutator->Elements<int32_t>(mutator->LoadElement(survivors, 6)).back(), INT32_MAX);
}

}  // namespace
}  // namespace lifeline::stress

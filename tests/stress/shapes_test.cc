// Extremely deep, wide and large graphs. They have their full size only if the environment variable
// LIFELINE_FULL_SIZE is set.

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/stress/test_parameters.h"

namespace lifeline::stress {
namespace {

uint32_t SelectSize(uint32_t quick_size, uint32_t full_size) {
  return std::getenv("LIFELINE_FULL_SIZE") != nullptr ? full_size : quick_size;
}

class ExtremeShapes : public testing::TestWithParam<CollectorMoverPair> {
 protected:
  void MakeHeap(uint64_t limit) {
    heap_.emplace(Options{.collector = GetParam().collector,
                          .mover = GetParam().mover,
                          .heap_limit = limit,
                          .adaptive_sizing = false});
    node_ = heap_->DefineClass({"Node", {{"next"}, {"id", FieldType::kInt}}});
    next_ = heap_->FindField<Ref>(node_, "next");
    id_ = heap_->FindField<uint32_t>(node_, "id");
    array_ = heap_->DefineArrayClass("Object[]", FieldType::kReference);
  }

  Unrooted NewNode(Mutator<>& mutator, uint32_t id) const {
    // Interleave garbage, so that a compaction has to move every node.
    if (id % 16 == 0) (void)mutator.New(node_);
    const Ref node = mutator.New(node_).raw();
    mutator.Store(node, id_, id);
    return Unrooted(node);
  }
  void PushNode(Mutator<>& mutator, Handle head, uint32_t id) const {
    const Ref node = NewNode(mutator, id).raw();
    mutator.Store(node, next_, head);
    head.Set(node);
  }
  bool CountsDownFrom(Mutator<>& mutator, Ref node, uint32_t count) const {
    for (; node != Ref::kNull; node = mutator.Load(node, next_).raw()) {
      if (mutator.Load(node, id_) != --count) return false;
    }
    return count == 0;
  }
  void FillArray(Mutator<>& mutator, Handle array, uint32_t stride) const {
    for (uint32_t i = 0; i < mutator.Length(array); i += stride) {
      mutator.StoreElement(array, i, NewNode(mutator, i));
    }
  }
  bool IsFilled(Mutator<>& mutator, Handle array, uint32_t stride) const {
    for (uint32_t i = 0; i < mutator.Length(array); ++i) {
      const Ref node = mutator.LoadElement(array, i).raw();
      if (i % stride == 0 ? mutator.Load(node, id_) != i : node != Ref::kNull) return false;
    }
    return true;
  }

  std::optional<Heap> heap_;
  Class node_;
  Field<Ref> next_;
  Field<uint32_t> id_;
  ArrayClass array_;
};

INSTANTIATE_TEST_SUITE_P(Stress, ExtremeShapes, testing::ValuesIn(ListCollectorMoverPairs()),
                         FormatTestName);

TEST_P(ExtremeShapes, AVeryLongListSurvives) {
  const uint32_t count = SelectSize(100'000, 10'000'000);
  MakeHeap(uint64_t{count} * 48);
  Mutator<> mutator(*heap_);
  HandleScope scope(mutator);
  const Handle head = scope.Hold(nullptr);
  for (uint32_t id = 0; id < count; ++id) PushNode(mutator, head, id);
  mutator.Collect();
  EXPECT_TRUE(CountsDownFrom(mutator, head.raw(), count));
}

TEST_P(ExtremeShapes, AVeryLongReferenceArraySurvives) {
  const uint32_t count = SelectSize(100'000, 10'000'000);
  MakeHeap(uint64_t{count} * 56);
  Mutator<> mutator(*heap_);
  HandleScope scope(mutator);
  (void)mutator.New(node_);
  const Handle array = scope.Hold(mutator.NewArray(array_, count));
  FillArray(mutator, array, 1);
  mutator.Collect();
  EXPECT_TRUE(IsFilled(mutator, array, 1));
}

TEST_P(ExtremeShapes, ObjectsThatSpanManyPagesKeepYoungReferentsAtTheirEnds) {
  constexpr uint32_t kStride = 97;
  constexpr uint32_t kFieldCount = 3000;
  MakeHeap(1024 * PageSize());
  ClassSpec spec{"Wide"};
  for (uint32_t i = 0; i < kFieldCount; ++i) spec.fields.push_back({std::to_string(i)});
  const Class wide_class = heap_->DefineClass(spec);
  const auto last_field = heap_->FindField<Ref>(wide_class, spec.fields.back().name);
  Mutator<> mutator(*heap_);
  HandleScope scope(mutator);
  const Handle wide = scope.Hold(mutator.New(wide_class));
  const std::span<Ref> arrays = scope.Slots(8);
  for (uint32_t round = 0; heap_->statistics().gc_count < SelectSize(6, 300); ++round) {
    const Handle array(arrays[round * round % 7 % arrays.size()]);
    ASSERT_TRUE(!array || IsFilled(mutator, array, kStride));
    ASSERT_TRUE(round == 0 || mutator.Load(mutator.Load(wide, last_field), id_) == round - 1);
    mutator.Store(wide, last_field, NewNode(mutator, round));
    // An array of this length ends within a few words of a page boundary if it starts at one.
    const uint32_t length = (1 + round % 40) * PageSize() / sizeof(Ref) - round % 7;
    if (!array || round % 5 != 0) array.Set(mutator.NewArray(array_, length));
    FillArray(mutator, array, kStride);
  }
}

TEST_P(ExtremeShapes, SizesThatOverflowRunOutOfMemory) {
  MakeHeap(4 * kMiB);
  const ArrayClass longs = heap_->DefineArrayClass("long[]", FieldType::kLong);
  const ArrayClass bytes = heap_->DefineArrayClass("byte[]", FieldType::kByte);
  Mutator<> mutator(*heap_);
  for (const int bits : {29, 30, 31, 32, 61, 62, 63}) {
    for (const uint64_t length : {(uint64_t{1} << bits) - 2, uint64_t{1} << bits, ~uint64_t{0}}) {
      for (const ArrayClass type : {array_, longs, bytes}) {
        EXPECT_THROW((void)mutator.NewArray(type, length), OutOfMemoryError) << length;
        EXPECT_THROW((void)mutator.NewNonMovingArray(type, length), OutOfMemoryError) << length;
      }
    }
  }
  for (const uint32_t length : {1U << 31, ~0U}) {
    EXPECT_THROW((void)mutator.NewBlankString(length, false), OutOfMemoryError);
    EXPECT_THROW((void)mutator.NewBlankString(length, true), OutOfMemoryError);
  }
  EXPECT_EQ(mutator.Length(mutator.NewArray(longs, 3)), 3U);
}

TEST_P(ExtremeShapes, RunsOutOfMemoryAndRecoversRepeatedly) {
  const uint64_t limit = 128 * PageSize();
  MakeHeap(limit);
  Mutator<> mutator(*heap_);
  HandleScope scope(mutator);
  for (uint32_t round = 0; round < SelectSize(3, 1000); ++round) {
    const Handle head = scope.Hold(nullptr);
    uint32_t count = 0;
    try {
      for (;; ++count) PushNode(mutator, head, count);
    } catch (const OutOfMemoryError&) {
      ASSERT_TRUE(CountsDownFrom(mutator, head.raw(), count));
    }
    // A copying collector keeps half of the limit as its copy reserve.
    ASSERT_GT(count * node_.bytes, limit / 3) << "in round " << round;
    head.Set(nullptr);
  }
}

}  // namespace
}  // namespace lifeline::stress

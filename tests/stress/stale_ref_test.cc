// This file is compiled with LIFELINE_CHECK_REFS, which a debug build defines for all files.

#include <gtest/gtest.h>

#include "lifeline/heap.h"

namespace lifeline {
namespace {

// Reads a field through a raw reference that was taken before or after a collection.
int64_t ReadThroughRawRef(bool taken_before) {
  Heap heap({.heap_limit = kMiB});
  const Class type = heap.DefineClass({"Box", {{"value", FieldType::kLong}}});
  const auto value = heap.FindField<int64_t>(type, "value");
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  (void)mutator.New(type);
  const std::span<Ref> slots = scope.Slots(2);
  slots[0] = mutator.New(type).raw();
  mutator.Store(slots[0], value, 7);
  slots[1] = mutator.New(type).raw();
  // After the collection, no object is at this address.
  const Ref before = slots[1];
  mutator.Collect();
  const Ref after = std::exchange(slots[0], Ref::kNull);
  return mutator.Load(taken_before ? before : after, value);
}

TEST(StaleRef, ARefReadAfterTheCollectionIsValidEvenIfItsSlotIsCleared) {
  EXPECT_EQ(ReadThroughRawRef(false), 7);
}

TEST(StaleRef, ARefKeptAcrossACollectionAborts) {
  EXPECT_DEATH(ReadThroughRawRef(true), "raw reference [0-9]+ is stale");
}

}  // namespace
}  // namespace lifeline

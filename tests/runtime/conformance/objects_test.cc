// Objects, arrays, roots, pins and running out of memory.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <vector>

#include "lifeline/heap_view.h"
#include "tests/runtime/conformance/conformance.h"
#include "tests/support/expected_movers.h"

namespace lifeline {
namespace {

size_t CountReachable(Mutator<>& mutator) {
  size_t count = 0;
  mutator.Inspect([&](const HeapView& view) { view.ForEachReachable([&](Ref) { ++count; }); });
  return count;
}

TEST_P(Conformance, KeepsARingAndItsIdentity) {
  constexpr int kNodeCount = 3000;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const Handle first = scope.Hold(NewNode(mutator, 0));
  const Global last = mutator.NewGlobal(first);
  for (int i = 1; i < kNodeCount; ++i) {
    // Alternate between dense and sparse pages, which the collectors treat differently.
    if (i / 500 % 2 == 1) AllocateGarbage(mutator, 200);
    const Ref next = NewNode(mutator, i).raw();
    mutator.Store(last, right, next);
    mutator.Store(next, left, last);
    last.Set(next);
  }
  mutator.Store(last, right, first);
  mutator.Store(first, left, last);
  RunAutomaticAndExplicitCollections(mutator);

  Ref current = first.raw();
  for (int i = 0; i < kNodeCount; ++i) {
    const Ref next = mutator.Load(current, right).raw();
    ASSERT_TRUE(mutator.Load(current, value) == i && mutator.Load(next, left).raw() == current)
        << i;
    current = next;
  }
  EXPECT_TRUE(current == first.raw() && mutator.Load(current, left).raw() == last.raw());
  EXPECT_EQ(CountReachable(mutator), kNodeCount);
}

TEST_P(Conformance, KeepsArraysAndStringsOfEverySize) {
  const size_t page = PageSize();
  const auto lengths =
      std::to_array<size_t>({0, 1, 4, 5, 116, 117, 500, 501, 2036, 2037, page - 12, page - 11,
                             kLargeObjectBytes - 20, kLargeObjectBytes - 12, 5 * page + 1});
  const auto make_text = [](size_t length) {
    return std::u16string(length, length % 2 == 0 ? u'a' : u'\u03bb');
  };
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  std::vector<std::pair<Handle, Handle>> held;
  for (const size_t length : lengths) {
    AllocateGarbage(mutator, 1000);
    const Handle array = scope.Hold(NewPatternArray(mutator, length, length));
    held.emplace_back(array, scope.Hold(mutator.NewString(make_text(length))));
  }
  RunAutomaticAndExplicitCollections(mutator);
  for (size_t i = 0; i < lengths.size(); ++i) {
    const auto& [array, string] = held[i];
    EXPECT_TRUE(HasPattern(mutator.Elements<uint8_t>(array), lengths[i], lengths[i])) << lengths[i];
    EXPECT_TRUE(mutator.ReadString(string.raw()) == make_text(lengths[i])) << lengths[i];
  }
}

// Each holder is old when it is written to, and has the only references to the young objects.
TEST_P(Conformance, OldHoldersOfEveryKindKeepYoungObjects) {
  constexpr uint32_t kWideFieldCount = 1500;
  ClassSpec spec{"Wide"};
  for (uint32_t i = 0; i < kWideFieldCount; ++i) spec.fields.push_back({std::to_string(i)});
  const Class wide_class = heap->DefineClass(spec);
  const auto last_field = heap->FindField<Ref>(wide_class, spec.fields.back().name);

  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  AllocateGarbage(mutator, 5000);
  const std::array instances = {std::pair(scope.Hold(mutator.New(wide_class)), last_field),
                                std::pair(scope.Hold(mutator.NewNonMoving(wide_class)), last_field),
                                std::pair(scope.Hold(mutator.NewNonMoving(node)), left),
                                std::pair(scope.Hold(mutator.New(node)), right)};
  const std::array arrays = {scope.Hold(mutator.NewArray(references, 3)),
                             scope.Hold(mutator.NewArray(references, PageSize())),
                             scope.Hold(mutator.NewArray(references, 100'000)),
                             scope.Hold(mutator.NewNonMovingArray(references, 3000))};
  const auto get_stride = [&](Handle array) { return mutator.Length(array) / 50 + 1; };
  mutator.Collect();
  for (int round = 1; round <= 3; ++round) {
    for (const auto& [holder, field] : instances) {
      mutator.Store(holder, field, NewNode(mutator, round));
    }
    for (const Handle array : arrays) {
      for (uint32_t i = 0; i < mutator.Length(array); i += get_stride(array)) {
        mutator.StoreElement(array, i, NewNode(mutator, i + round));
      }
    }
    round == 3 ? mutator.Collect() : AllocateGarbage(mutator, round * kHeapLimit);
    for (const auto& [holder, field] : instances) {
      ASSERT_EQ(mutator.Load(mutator.Load(holder, field), value), round);
    }
    for (const Handle array : arrays) {
      for (uint32_t i = 0; i < mutator.Length(array); i += get_stride(array)) {
        ASSERT_EQ(mutator.Load(mutator.LoadElement(array, i), value), i + round);
      }
    }
  }
}

// ObjectLayout changes its encoding above 8 reference fields, and at the offsets 256 and 264.
TEST_P(Conformance, FollowsEveryFieldOfEveryLayout) {
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  std::vector<std::pair<Handle, Field<Ref>>> slots;
  for (const int inherited_ints : {0, 1, 54, 55, 61, 62, 63, 64}) {
    ClassSpec padding{"Padding"};
    for (int i = 0; i < inherited_ints; ++i) {
      padding.fields.push_back({"int" + std::to_string(i), FieldType::kInt});
    }
    for (ClassSpec spec{"Holder", {}, heap->DefineClass(padding)}; spec.fields.size() < 10;) {
      spec.fields.push_back({std::to_string(spec.fields.size())});
      const Class type = heap->DefineClass(spec);
      const Handle holder = scope.Hold(mutator.New(type));
      for (const FieldSpec& field : spec.fields) {
        slots.emplace_back(holder, heap->FindField<Ref>(type, field.name));
      }
    }
  }
  mutator.Collect();
  int64_t id = 0;
  for (const auto& [holder, field] : slots) mutator.Store(holder, field, NewNode(mutator, id++));
  RunAutomaticAndExplicitCollections(mutator);
  id = 0;
  for (const auto& [holder, field] : slots) {
    ASSERT_EQ(mutator.Load(mutator.Load(holder, field), value), id++);
  }
}

TEST_P(Conformance, LargeAndNonMovingObjectsKeepTheirAddressesAndAreFreedWhenDead) {
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const Handle large = scope.Hold(NewPatternArray(mutator, kLargeObjectBytes, 1));
  const Handle non_moving = scope.Hold(mutator.NewNonMovingArray(bytes, 100));
  FillPattern(mutator.Elements<uint8_t>(non_moving), 2);
  const std::array addresses = {large.raw(), non_moving.raw()};
  // Allocate more garbage of each kind than fits in the heap.
  for (int i = 0; i < 100; ++i) {
    (void)mutator.NewArray(bytes, kHeapLimit / 90);
    (void)mutator.NewNonMovingArray(bytes, kHeapLimit / 90);
  }
  mutator.Collect();
  EXPECT_TRUE(large.raw() == addresses[0] && non_moving.raw() == addresses[1]);
  EXPECT_TRUE(HasPattern(mutator.Elements<uint8_t>(large), kLargeObjectBytes, 1));
  EXPECT_TRUE(HasPattern(mutator.Elements<uint8_t>(non_moving), 100, 2));
}

TEST_P(Conformance, ReusedMemoryIsZero) {
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  for (int i = 0; i < 1500; ++i) {
    AllocateGarbage(mutator, kHeapLimit / 1000);
    scope.Hold(NewNode(mutator, i));
    const size_t length = i % 100 == 0 ? 2 * kLargeObjectBytes : i % 300;
    const std::span<uint8_t> data = mutator.Elements<uint8_t>(mutator.NewArray(bytes, length));
    ASSERT_EQ(std::ranges::count(data, 0), length);
    std::ranges::fill(data, 1);
  }
}

TEST_P(Conformance, RootsHoldObjectsForExactlyTheirLifetime) {
  Mutator<> mutator(*heap);
  std::vector<Global> globals(200);
  for (int i = 0; i < 200; ++i) globals[i] = mutator.NewGlobal(NewNode(mutator, i));
  for (int i = 0; i < 200; i += 2) globals[i] = {};
  {
    HandleScope scope(mutator);
    const std::span<Ref> slots = scope.Slots(100);
    for (int i = 0; i < 100; ++i) slots[i] = NewNode(mutator, -i).raw();
    mutator.Collect();
    for (int i = 0; i < 100; ++i) ASSERT_EQ(mutator.Load(slots[i], value), -i);
    EXPECT_EQ(CountReachable(mutator), 200);
  }
  mutator.Collect();
  for (int i = 1; i < 200; i += 2) ASSERT_EQ(mutator.Load(globals[i], value), i);
  EXPECT_EQ(CountReachable(mutator), 100);
}

TEST_P(Conformance, SystemCallsReadAndWritePinnedArrays) {
  constexpr size_t kLength = 9000;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  for (uint32_t round = 0; round < 6; ++round) {
    AllocateGarbage(mutator, kHeapLimit / 8);
    const Handle source = scope.Hold(NewPatternArray(mutator, kLength, round));
    const Handle sink = scope.Hold(mutator.NewArray(bytes, kLength));
    // The amount makes the pins fall into a different phase of a collection in each round.
    AllocateGarbage(mutator, kHeapLimit / 7);
    {
      const Pin from(mutator, source);
      const Pin to(mutator, sink);
      const std::array addresses = {from.Elements<uint8_t>().data(), to.Elements<uint8_t>().data()};
      if (round == 5) RunAutomaticAndExplicitCollections(mutator);
      const NativeRegion native(mutator);
      ASSERT_EQ(pwrite(fileno(file.get()), addresses[0], kLength, 0), kLength);
      ASSERT_EQ(pread(fileno(file.get()), addresses[1], kLength, 0), kLength);
    }
    if (round == 5) mutator.Collect();
    ASSERT_TRUE(HasPattern(mutator.Elements<uint8_t>(sink), kLength, round));
  }
}

TEST_P(Conformance, FillsTheHeapRunsOutOfMemoryAndRecovers) {
  constexpr size_t kLength = 1012;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const std::span<Ref> slots = scope.Slots(kHeapLimit / ArrayBytes(1, kLength) + 1);
  size_t count = 0;
  const auto fill = [&] {
    for (; count < slots.size(); ++count) {
      slots[count] = mutator.NewArray(bytes, kLength).raw();
      mutator.Elements<uint8_t>(slots[count]).back() = count % 251;
    }
  };
  EXPECT_THROW(fill(), OutOfMemoryError);
  EXPECT_GT(count, slots.size() * 9 / 10);
  EXPECT_THROW((void)mutator.NewArray(references, uint64_t{1} << 40), OutOfMemoryError);

  // No page becomes free, so the large array fits only if the collector compacts.
  for (size_t i = 0; i < count; ++i) slots[i] = i % 4 == 0 ? slots[i] : Ref::kNull;
  scope.Hold(mutator.NewArray(bytes, kHeapLimit / 2));
  for (size_t i = 0; i < count; i += 4) {
    ASSERT_EQ(mutator.Elements<uint8_t>(slots[i]).back(), i % 251);
  }
}

TEST_P(Conformance, ReportsTheCountsOfACollection) {
  struct LastRecordListener : Listener {
    void OnCollection(const CollectionRecord& collection) override { record = collection; }
    CollectionRecord record;
  } listener;
  constexpr uint64_t kNodeCount = 2000;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  for (uint64_t i = 0; i < 8 * kNodeCount; ++i) {
    const Ref object = NewNode(mutator, 0).raw();
    if (i % 8 == 0) scope.Hold(object);
  }
  (void)mutator.NewArray(bytes, 4 * PageSize() + kLargeObjectBytes);
  heap->AddListener(listener);
  mutator.Collect();
  heap->RemoveListener(listener);

  const CollectionRecord& record = listener.record;
  const uint64_t live_bytes = kNodeCount * node.bytes;
  EXPECT_TRUE(record.full && record.cause == Cause::kExplicit && !record.collector.empty());
  EXPECT_TRUE(std::ranges::any_of(record.phases, &PhaseRecord::pause));
  EXPECT_EQ(record.live_bytes, live_bytes);
  EXPECT_EQ(record.freed_large_objects, 1);
  EXPECT_EQ(record.counts.bytes_marked, live_bytes);
  EXPECT_EQ(record.counts.bytes_copied + record.counts.bytes_remapped + record.counts.bytes_kept,
            live_bytes);
  EXPECT_GT(record.freed_bytes, 6 * live_bytes);
  EXPECT_EQ(heap->statistics().gc_count, 1);
}

std::vector<std::string> ListCollectorNames() {
  std::vector<std::string> names;
  for (const CollectorInfo& collector : Collectors()) names.emplace_back(collector.name);
  return names;
}

std::string FormatTestName(const testing::TestParamInfo<Conformance::ParamType>& info) {
  std::string name = std::get<0>(info.param) + "_with_" + std::get<1>(info.param);
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Every, Conformance,
                         testing::Combine(testing::ValuesIn(ListCollectorNames()),
                                          testing::ValuesIn(test::GetExpectedMovers())),
                         FormatTestName);

}  // namespace
}  // namespace lifeline

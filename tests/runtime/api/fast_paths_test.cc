// Tests the machine code of docs/fast-paths.md and the inline fast paths of the C header, mixed
// with the C++ fast paths on the same thread.

#include <gtest/gtest.h>

#include <atomic>
#include <bit>
#include <random>
#include <thread>

#include "lifeline/heap.h"
#include "lifeline/lifeline.h"

namespace {

using NewPath = lifeline_ref(lifeline_mutator*, uint32_t word, uint32_t bytes);
using LoadPath = lifeline_ref(lifeline_mutator*, lifeline_ref object, uint32_t offset);
using StorePath = void(lifeline_mutator*, lifeline_ref object, uint32_t offset, lifeline_ref value,
                       uint32_t card_address);
using PollPath = void(lifeline_mutator*);

int slow_load_count = 0;
std::vector<std::pair<lifeline_ref, uint32_t>> samples;

}  // namespace

extern "C" {
NewPath new_object, new_object_flagged, new_object_from_run;
LoadPath load_ref, load_ref_baker;
StorePath store_ref, store_ref_if_old, store_ref_sampled;
PollPath poll_safepoint;
extern const std::array<uint32_t, 15> documented_constants;

lifeline_ref CountedLoadSlow(lifeline_mutator* mutator, lifeline_ref loaded) {
  ++slow_load_count;
  return lifeline_load_slow(mutator, loaded);
}
void CountedStoreSlow(lifeline_mutator* mutator, lifeline_ref object, uint32_t offset) {
  samples.emplace_back(object, offset);
  lifeline_store_slow(mutator, object, offset);
}
}

namespace lifeline {
namespace {

constexpr uint32_t kFirstElementOffset = ArrayDataOffset(sizeof(Ref));

struct FastPathTable {
  NewPath* allocate;
  LoadPath* load;
  StorePath* store;
  PollPath* poll;
};

FastPathTable SelectMachineCodePaths(Barrier barrier) {
  if (barrier == Barrier::kOldCard)
    return {new_object_flagged, load_ref, store_ref_if_old, poll_safepoint};
  return {barrier == Barrier::kRuns ? new_object_from_run : new_object,
          barrier == Barrier::kBaker ? load_ref_baker : load_ref,
          barrier == Barrier::kSampling ? store_ref_sampled : store_ref, poll_safepoint};
}

constexpr FastPathTable kCHeaderPaths = {
    [](lifeline_mutator* self, uint32_t word, uint32_t bytes) {
      return lifeline_new(self, {word, bytes});
    },
    lifeline_load,
    [](lifeline_mutator* self, lifeline_ref object, uint32_t offset, lifeline_ref value,
       uint32_t card) {
      if (card == object) return lifeline_store(self, object, offset, value);
      lifeline_store_element(self, object, (offset - kFirstElementOffset) / sizeof(Ref), value);
    },
    lifeline_poll};

// A small heap with a list node class, one attached thread, and the fast paths under test.
struct FastPathFixture {
  FastPathFixture(std::string_view collector, bool use_machine_code)
      : heap({.collector = std::string(collector), .heap_limit = 2 * kMiB, .verify = true}),
        paths(use_machine_code ? SelectMachineCodePaths(heap.barrier()) : kCHeaderPaths) {}

  lifeline_ref NewNode() const { return paths.allocate(self, node.word, node.bytes); }
  Card& GetCard(uint32_t address) { return mutator.state().cards[address >> kCardShift]; }

  Heap heap;
  FastPathTable paths;
  Class node = heap.DefineClass({"Node", {{"next"}, {"value", FieldType::kLong}}});
  Field<Ref> next = heap.FindField<Ref>(node, "next");
  Field<int64_t> value = heap.FindField<int64_t>(node, "value");
  ArrayClass nodes = heap.DefineArrayClass("Node[]", FieldType::kReference);
  Mutator<> mutator{heap};
  lifeline_mutator* self = reinterpret_cast<lifeline_mutator*>(&mutator.state());
};

// Calls `test` for each collector, once with the machine code and once with the C header.
void ForEachFixture(void (*test)(FastPathFixture&)) {
  for (const CollectorInfo& collector : Collectors()) {
    for (const bool use_machine_code : {true, false}) {
      SCOPED_TRACE(std::string(collector.name) + (use_machine_code ? ", machine code" : ", C"));
      FastPathFixture fixture(collector.name, use_machine_code);
      test(fixture);
    }
  }
}

TEST(FastPaths, TheDocumentedConstantsMatchTheLibrary) {
  const std::array<uint32_t, 15> expected = {offsetof(MutatorState, base),
                                             offsetof(MutatorState, cards),
                                             offsetof(MutatorState, tlab),
                                             offsetof(MutatorState, status),
                                             offsetof(MutatorState, stores_to_sample),
                                             offsetof(MutatorState, handles_top),
                                             offsetof(MutatorState, handles_end),
                                             offsetof(MutatorState, runs),
                                             offsetof(MutatorState, new_bit),
                                             kLockWordOffset,
                                             kLengthOffset,
                                             std::countr_zero(kGrayBit),
                                             kCardShift,
                                             static_cast<uint32_t>(Card::kDirty),
                                             kLargeObjectBytes};
  EXPECT_EQ(documented_constants, expected);
}

TEST(FastPaths, AllocateFromTheBufferThatCxxUses) {
  ForEachFixture([](FastPathFixture& fixture) {
    const auto first = static_cast<uint32_t>(fixture.mutator.New(fixture.node).raw());
    const lifeline_ref second = fixture.NewNode();
    EXPECT_EQ(second, first + fixture.node.bytes);
    EXPECT_EQ(lifeline_class_word(fixture.self, second), fixture.node.word);
    EXPECT_EQ(fixture.mutator.New(fixture.node).raw(), Ref{second + fixture.node.bytes});
  });
}

TEST(FastPaths, DirtyTheCardOfTheHolderOrOfTheElement) {
  ForEachFixture([](FastPathFixture& fixture) {
    const auto array = static_cast<uint32_t>(fixture.mutator.NewArray(fixture.nodes, 1000).raw());
    fixture.self->new_bit = 0;
    const uint32_t offset = kFirstElementOffset + 999 * sizeof(Ref);
    fixture.GetCard(array) = fixture.GetCard(array + offset) = Card::kClean;
    fixture.paths.store(fixture.self, array, offset, array, array + offset);
    EXPECT_EQ(fixture.GetCard(array + offset), Card::kDirty);
    EXPECT_EQ(fixture.GetCard(array), Card::kClean);
    fixture.paths.store(fixture.self, array, offset, array, array);
    EXPECT_EQ(fixture.GetCard(array), Card::kDirty);
    EXPECT_EQ(lifeline_load_element(fixture.self, array, 999), array);
  });
}

TEST(FastPaths, SkipTheCardOnlyOfAnObjectThatIsFlaggedAsNew) {
  for (const bool use_machine_code : {true, false}) {
    FastPathFixture fixture("lifeline", use_machine_code);
    const lifeline_ref old = fixture.NewNode();
    *static_cast<uint32_t*>(lifeline_address(fixture.self, old, kLockWordOffset)) = 0;
    fixture.self->new_bit = kNewBit;
    for (const lifeline_ref node : {fixture.NewNode(), old}) {
      fixture.GetCard(node) = Card::kClean;
      fixture.paths.store(fixture.self, node, fixture.next.offset, old, node);
      EXPECT_EQ(fixture.GetCard(node), node == old ? Card::kDirty : Card::kClean);
      EXPECT_EQ(lifeline_load(fixture.self, node, fixture.next.offset), old);
    }
  }
}

TEST(FastPaths, SampleTheStoreThatEndsTheCountdown) {
  for (const bool use_machine_code : {true, false}) {
    FastPathFixture fixture("lifeline-paper", use_machine_code);
    const lifeline_ref node = fixture.NewNode();
    samples.clear();
    fixture.self->stores_to_sample = 2;
    fixture.paths.store(fixture.self, node, fixture.next.offset, node, node);
    EXPECT_EQ(fixture.self->stores_to_sample, 1);
    fixture.paths.store(fixture.self, node, fixture.next.offset, node, node);
    EXPECT_GT(fixture.self->stores_to_sample, 0);
    const decltype(samples) expected = {{node, fixture.next.offset}};
    if (use_machine_code) {
      EXPECT_EQ(samples, expected);
    }
  }
}

TEST(FastPaths, TakeTheLoadSlowPathOnlyForAGrayObject) {
  FastPathFixture fixture("cmc", true);
  const lifeline_ref node = fixture.NewNode();
  store_ref(fixture.self, node, fixture.next.offset, node, node);
  auto& lock_word = *static_cast<uint32_t*>(lifeline_address(fixture.self, node, kLockWordOffset));
  for (const uint32_t bits : {~kGrayBit, kGrayBit, 0U}) {
    lock_word = bits;
    slow_load_count = 0;
    EXPECT_EQ(load_ref_baker(fixture.self, node, fixture.next.offset), node);
    EXPECT_EQ(slow_load_count, bits == kGrayBit ? 1 : 0);
  }
}

TEST(FastPaths, PollLetsAnotherThreadCollect) {
  ForEachFixture([](FastPathFixture& fixture) {
    std::atomic<bool> collected = false;
    std::thread other([&] {
      Mutator<>(fixture.heap).Collect();
      collected = true;
    });
    while (!collected) fixture.paths.poll(fixture.self);
    other.join();
    EXPECT_EQ(fixture.heap.statistics().gc_count, 1);
  });
}

// Each step stores a new node in an old array, and links it to the node that it replaces.
TEST(FastPaths, KeepAChangingGraphIntactThroughCollections) {
  ForEachFixture([](FastPathFixture& fixture) {
    std::vector<std::array<int64_t, 2>> model(4000);
    HandleScope scope(fixture.mutator);
    const Handle table = scope.Hold(fixture.mutator.NewArray(fixture.nodes, model.size()));
    const auto get_value_address = [&](lifeline_ref node) {
      return static_cast<int64_t*>(lifeline_address(fixture.self, node, fixture.value.offset));
    };
    std::minstd_rand random;
    for (int64_t step = 1; step <= 300'000; ++step) {
      const lifeline_ref node = fixture.NewNode();
      ASSERT_NE(node, 0);
      const uint32_t index = random() % model.size();
      const uint32_t offset = kFirstElementOffset + index * sizeof(Ref);
      const auto array = static_cast<lifeline_ref>(table.raw());
      const lifeline_ref old = fixture.paths.load(fixture.self, array, offset);
      const lifeline_ref older =
          old == 0 ? 0 : fixture.paths.load(fixture.self, old, fixture.next.offset);
      ASSERT_EQ(old == 0 ? 0 : *get_value_address(old), model[index][0]);
      ASSERT_EQ(older == 0 ? 0 : *get_value_address(older), model[index][1]);

      if (old != 0) fixture.paths.store(fixture.self, old, fixture.next.offset, 0, old);
      *get_value_address(node) = step;
      fixture.paths.store(fixture.self, node, fixture.next.offset, old, node);
      fixture.paths.store(fixture.self, array, offset, node, array + offset);
      model[index] = {step, model[index][0]};
      fixture.paths.poll(fixture.self);
    }
    EXPECT_GT(fixture.heap.statistics().gc_count, 1);
  });
}

}  // namespace
}  // namespace lifeline

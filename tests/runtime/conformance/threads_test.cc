// Several mutator threads during collections.

#include <array>
#include <atomic>
#include <mutex>
#include <random>
#include <vector>

#include "tests/runtime/conformance/conformance.h"

namespace lifeline {
namespace {

// A random graph in the heap, with a shadow copy in C++ memory. A mutex serializes the mutations.
class ShadowedGraph {
 public:
  ShadowedGraph(const Conformance& test, Mutator<>& mutator, uint32_t seed)
      : test_(test), roots_(mutator.NewGlobal(mutator.NewArray(test.references, kRootCount))) {
    random_.seed(seed + 1);
  }

  void Mutate(Mutator<>& mutator) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const NativeRegion native(mutator);
      lock.lock();
    }
    HandleScope scope(mutator);
    const Cursor holder = WalkRandomPath(mutator, scope);
    Cursor target = WalkRandomPath(mutator, scope);
    const uint32_t side = random_() % 2;
    if (holder.id != 0) {
      mutator.Store(holder.object, test_.value, shadows_[holder.id].value = random_());
      // This may leave `target` reachable only from a handle, which is how an object is hidden
      // from a concurrent marker.
      if (random_() % 4 == 0) LinkNodes(mutator, holder, 1 - side, {scope.Hold(nullptr), 0});
    }
    if (random_() % 4 != 0) {
      const Cursor new_node = AddNode(mutator, scope);
      LinkNodes(mutator, new_node, side, target);
      target = new_node;
    }
    if (holder.id != 0 && random_() % 16 != 0) return LinkNodes(mutator, holder, side, target);
    const uint32_t index = random_() % kRootCount;
    mutator.StoreElement(roots_, index, target.object);
    root_ids_[index] = target.id;
  }

  // Compares the contents and the identity of every reachable node with its shadow, and returns
  // the number of those nodes. Throws Error on a mismatch.
  size_t VerifyGraph(Mutator<>& mutator) const {
    std::vector<Ref> addresses(shadows_.size(), Ref::kNull);
    std::vector<std::pair<uint32_t, Ref>> pending;
    pending.reserve(kRootCount);
    for (uint32_t i = 0; i < kRootCount; ++i) {
      pending.emplace_back(root_ids_[i], mutator.LoadElement(roots_, i).raw());
    }
    size_t count = 0;
    while (!pending.empty()) {
      const auto [id, object] = pending.back();
      pending.pop_back();
      if (id != 0 && addresses[id] == Ref::kNull) {
        VerifyNode(mutator, id, addresses[id] = object);
        ++count;
        for (const uint32_t side : {0, 1}) {
          pending.emplace_back(shadows_[id].edges[side],
                               mutator.Load(object, GetEdgeField(side)).raw());
        }
      }
      if (addresses[id] != object) throw Error("node " + std::to_string(id) + " has two addresses");
    }
    return count;
  }

 private:
  static constexpr uint32_t kRootCount = 64;

  struct ShadowNode {
    std::array<uint32_t, 2> edges = {};
    int64_t value = 0;
    uint32_t payload_length = 0;
  };
  struct Cursor {
    Handle object;
    uint32_t id;  // 0 for null.
  };

  Field<Ref> GetEdgeField(uint32_t side) const { return side == 0 ? test_.left : test_.right; }

  void VerifyNode(Mutator<>& mutator, uint32_t id, Ref object) const {
    const ShadowNode& shadow = shadows_[id];
    if (object == Ref::kNull || mutator.Load(object, test_.value) != shadow.value ||
        !Conformance::HasPattern(mutator.Elements<uint8_t>(mutator.Load(object, test_.payload)),
                                 shadow.payload_length, id)) {
      throw Error("node " + std::to_string(id) + " differs from its shadow");
    }
  }

  Cursor WalkRandomPath(Mutator<>& mutator, HandleScope& scope) {
    const uint32_t index = random_() % kRootCount;
    Cursor cursor = {scope.Hold(mutator.LoadElement(roots_, index)), root_ids_[index]};
    while (cursor.id != 0 && random_() % 8 != 0) {
      const uint32_t side = random_() % 2;
      if (shadows_[cursor.id].edges[side] == 0) continue;
      cursor.object.Set(mutator.Load(cursor.object, GetEdgeField(side)));
      cursor.id = shadows_[cursor.id].edges[side];
    }
    if (cursor.id != 0) VerifyNode(mutator, cursor.id, cursor.object.raw());
    return cursor;
  }

  Cursor AddNode(Mutator<>& mutator, HandleScope& scope) {
    const auto id = static_cast<uint32_t>(shadows_.size());
    const uint32_t max_length = id % 200 == 0 ? 2 * kLargeObjectBytes : 150;
    shadows_.push_back({.payload_length = static_cast<uint32_t>(random_() % max_length)});
    const Handle object =
        scope.Hold(id % 50 == 0 ? mutator.NewNonMoving(test_.node) : mutator.New(test_.node));
    mutator.Store(object, test_.payload,
                  test_.NewPatternArray(mutator, shadows_[id].payload_length, id));
    return {object, id};
  }

  void LinkNodes(Mutator<>& mutator, const Cursor& holder, uint32_t side, const Cursor& target) {
    mutator.Store(holder.object, GetEdgeField(side), target.object);
    shadows_[holder.id].edges[side] = target.id;
  }

  const Conformance& test_;
  std::mutex mutex_;
  std::minstd_rand random_;
  Global roots_;
  std::array<uint32_t, kRootCount> root_ids_ = {};
  std::vector<ShadowNode> shadows_ = {{}};
};

void MutateAndVerifyGraphs(Conformance& test, int thread_count) {
  constexpr int kStepCount = 24'000;
  Mutator<> main_mutator(*test.heap);
  std::array<std::optional<ShadowedGraph>, 12> graphs;
  for (size_t i = 0; i < graphs.size(); ++i) graphs[i].emplace(test, main_mutator, i);
  {
    const NativeRegion native(main_mutator);
    RunOnAttachedThreads(*test.heap, thread_count, [&](Mutator<>& mutator, int index) {
      for (int step = 0; step < kStepCount / thread_count; ++step) {
        graphs[(step / 16 + index) % graphs.size()]->Mutate(mutator);
        // Garbage comes in bursts, so that some pages are dense and others are almost empty.
        if (step % 1000 >= 500)
          test.AllocateGarbage(mutator, 8 * Conformance::kHeapLimit / kStepCount);
        if (index == 0 && step == kStepCount / thread_count / 2) mutator.Collect();
      }
    });
  }
  for (const auto& graph : graphs) EXPECT_GT(graph->VerifyGraph(main_mutator), 10);
  EXPECT_GE(test.heap->statistics().gc_count, 3);
}

TEST_P(Conformance, OneThreadAgreesWithAShadowModel) { MutateAndVerifyGraphs(*this, 1); }

TEST_P(Conformance, EightThreadsAgreeWithAShadowModel) { MutateAndVerifyGraphs(*this, 8); }

// No lock orders these threads, so they race in barriers and on pages that are being relocated.
// Each increments counters of its own, which detects a store that went to a from-space copy.
TEST_P(Conformance, RacingThreadsLoseNoStore) {
  constexpr uint32_t kThreadCount = 4;
  constexpr uint32_t kCounterCount = 2048;
  constexpr int kRoundCount = 12;
  Mutator<> main_mutator(*heap);
  const Global counters = main_mutator.NewGlobal(main_mutator.NewArray(references, kCounterCount));
  for (uint32_t i = 0; i < kCounterCount; ++i) {
    main_mutator.StoreElement(counters, i, NewNode(main_mutator, 0));
    AllocateGarbage(main_mutator, 64);
  }
  const NativeRegion native(main_mutator);
  RunOnAttachedThreads(*heap, kThreadCount, [&](Mutator<>& mutator, int index) {
    for (int round = 0; round < kRoundCount; ++round) {
      for (uint32_t i = index; i < kCounterCount; i += kThreadCount) {
        const Ref new_node = NewNode(mutator, round + 1).raw();
        const Ref own_counter = mutator.LoadElement(counters, i).raw();
        ASSERT_EQ(mutator.Load(own_counter, value), round);
        mutator.Store(own_counter, value, round + 1);
        // The fields of `new_node` must be visible to the neighbouring thread that loads it.
        std::atomic_thread_fence(std::memory_order_release);
        mutator.Store(own_counter, left, new_node);
        const Ref neighbour_node = mutator.Load(mutator.LoadElement(counters, i ^ 1), left).raw();
        ASSERT_TRUE(neighbour_node == Ref::kNull || mutator.Load(neighbour_node, value) > 0);
        AllocateGarbage(mutator, 300);
      }
      if (round % 4 == index) mutator.Collect();
    }
  });
}

TEST_P(Conformance, ThreadsAttachAndDetachDuringCollections) {
  std::array<Global, 48> survivors;
  RunOnAttachedThreads(*heap, 1, [&](Mutator<>& main_mutator, int /*index*/) {
    for (size_t batch_begin = 0; batch_begin < survivors.size(); batch_begin += 4) {
      const NativeRegion native(main_mutator);
      RunOnAttachedThreads(*heap, 4, [&](Mutator<>& mutator, int index) {
        AllocateGarbage(mutator, kHeapLimit / 32);
        survivors[batch_begin + index] =
            mutator.NewGlobal(NewPatternArray(mutator, 50, batch_begin + index));
      });
    }
    main_mutator.Collect();
    for (size_t i = 0; i < survivors.size(); ++i) {
      EXPECT_TRUE(HasPattern(main_mutator.Elements<uint8_t>(survivors[i]), 50, i));
    }
  });
}

}  // namespace
}  // namespace lifeline

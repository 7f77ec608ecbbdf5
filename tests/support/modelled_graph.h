#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <unordered_set>
#include <vector>

#include "lifeline/heap.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/thread/api_access.h"

namespace lifeline::test {

// Returns the options of a 16 MiB heap of fixed size that is verified after each collection.
inline Options MakeSmallHeapOptions(const std::string& collector,
                                    const std::string& mover = "auto") {
  Options options;
  options.collector = collector;
  options.mover = mover;
  options.heap_limit = 16 * kMiB;
  options.adaptive_sizing = false;
  options.verify = true;
  return options;
}

// Runs a collection as the heap's own trigger would start it, and waits for its end. In contrast,
// Mutator::Collect requests an explicit collection, which is full and compacts all that it can.
inline void RunBackgroundCollection(MutatorBase& mutator,
                                    CollectionKind kind = CollectionKind::kAuto) {
  const NativeRegion native(mutator);
  GetNativeHeap(mutator).scheduler.CollectAndWait({Cause::kBackground, kind});
}

// A random object graph in a heap, with a model of it in C++ memory. Each node has an id and a
// body, which is either an array of references to other nodes or an array of bytes. A few bodies of
// each kind span several pages.
class ModelledGraph {
 public:
  ModelledGraph(Heap& heap, Mutator<>& mutator, uint32_t seed)
      : mutator_(mutator),
        scope_(mutator),
        roots_(scope_.Slots(kRootCount)),
        root_ids_(kRootCount),
        random_(seed),
        node_class_(heap.DefineClass({"Node", {{"body"}, {"id", FieldType::kInt}}})),
        edge_array_class_(heap.DefineArrayClass("Node[]", FieldType::kReference)),
        byte_array_class_(heap.DefineArrayClass("byte[]", FieldType::kByte)),
        body_field_(heap.FindField<Ref>(node_class_, "body")),
        id_field_(heap.FindField<uint32_t>(node_class_, "id")) {}

  // Each step replaces a root with a new node or, one time in three, overwrites an edge.
  void Mutate(int step_count) {
    for (int step = 0; step < step_count; ++step) GetRandomBelow(3) == 0 ? LinkNodes() : AddNode();
  }

  // Fails the test unless every reachable node matches the model.
  void ExpectIntact() {
    std::unordered_set<uint32_t> visited;
    std::vector<std::pair<Ref, uint32_t>> pending;
    pending.reserve(kRootCount);
    for (size_t i = 0; i < kRootCount; ++i) pending.emplace_back(roots_[i], root_ids_[i]);
    while (!pending.empty()) {
      const auto [node, id] = pending.back();
      pending.pop_back();
      ASSERT_EQ(node == Ref::kNull ? 0 : mutator_.Load(node, id_field_), id);
      if (id == 0 || !visited.insert(id).second) continue;
      const Ref body = mutator_.Load(node, body_field_).raw();
      const std::vector<uint32_t>& edges = edges_by_id_[id];
      if (edges.empty()) {
        const std::span<uint8_t> bytes = mutator_.Elements<uint8_t>(body);
        ASSERT_EQ(std::ranges::count(bytes, static_cast<uint8_t>(id)), std::ssize(bytes));
      }
      for (size_t i = 0; i < edges.size(); ++i) {
        pending.emplace_back(mutator_.LoadElement(body, i).raw(), edges[i]);
      }
    }
  }

 private:
  static constexpr size_t kRootCount = 3000;

  uint32_t GetRandomBelow(size_t bound) { return random_() % bound; }

  void AddNode() {
    const auto id = static_cast<uint32_t>(edges_by_id_.size());
    const bool has_edges = GetRandomBelow(2) == 0;
    const uint32_t length = 1 + GetRandomBelow(GetRandomBelow(200) == 0 ? 11000
                                               : has_edges              ? 3
                                                                        : 60);
    edges_by_id_.emplace_back(has_edges ? length : 0);
    const size_t root = GetRandomBelow(kRootCount);
    root_ids_[root] = id;
    roots_[root] = mutator_.New(node_class_).raw();
    mutator_.Store(roots_[root], id_field_, id);
    const Ref body =
        mutator_.NewArray(has_edges ? edge_array_class_ : byte_array_class_, length).raw();
    mutator_.Store(roots_[root], body_field_, body);
    if (!has_edges) std::ranges::fill(mutator_.Elements<uint8_t>(body), static_cast<uint8_t>(id));
  }

  void LinkNodes() {
    const size_t from = GetRandomBelow(kRootCount);
    const size_t to = GetRandomBelow(kRootCount);
    std::vector<uint32_t>& edges = edges_by_id_[root_ids_[from]];
    if (edges.empty()) return;
    const uint32_t index = GetRandomBelow(edges.size());
    edges[index] = root_ids_[to];
    mutator_.StoreElement(mutator_.Load(roots_[from], body_field_), index, roots_[to]);
  }

  Mutator<>& mutator_;
  HandleScope scope_;
  std::span<Ref> roots_;
  std::vector<uint32_t> root_ids_;
  std::vector<std::vector<uint32_t>> edges_by_id_ = {{}};  // The id 0 stands for null.
  std::minstd_rand random_;
  Class node_class_;
  ArrayClass edge_array_class_;
  ArrayClass byte_array_class_;
  Field<Ref> body_field_;
  Field<uint32_t> id_field_;
};

}  // namespace lifeline::test

#include "tools/recorder/compiler/shadow_graph.h"

namespace lifeline::recorder {

void ShadowGraph::AddObject(ObjectId object, uint32_t references, bool is_array) {
  if (object >= nodes_.size()) nodes_.resize(object + 1);
  nodes_[object] = {references_.size(), references, 0, {}, is_array};
  references_.resize(references_.size() + references);
}

void ShadowGraph::Store(Edge edge, ObjectId value) {
  ObjectId& reference = references_[nodes_[edge.holder].first + edge.index];
  if (reference == value) return;
  reference = value;
  if (value == 0) return;
  incoming_.push_back({edge, nodes_[value].newest_incoming});
  nodes_[value].newest_incoming = incoming_.size() - 1;
}

void ShadowGraph::Prune(std::span<const ObjectId> roots) {
  std::vector<bool> reached(nodes_.size());
  reached[0] = true;
  constexpr size_t kPrefetchDistance = 8;
  struct QueueEntry {
    ObjectId object;
    Edge edge;
  };
  std::vector<QueueEntry> queue;
  const auto visit = [&](ObjectId object, Edge edge) {
    if (reached[object]) return;
    reached[object] = true;
    queue.push_back({object, edge});
  };
  for (const ObjectId root : roots) visit(root, {});

  spare_references_.clear();
  for (size_t next = 0; next < queue.size();) {
    // The queue shows which objects come next, so prefetch a node and then its references.
    if (next + 2 * kPrefetchDistance < queue.size()) {
      __builtin_prefetch(&nodes_[queue[next + 2 * kPrefetchDistance].object]);
      __builtin_prefetch(references_.data() + nodes_[queue[next + kPrefetchDistance].object].first);
    }
    const auto [object, tree] = queue[next++];
    Node& node = nodes_[object];
    const ObjectId* const references = references_.data() + node.first;
    node.first = spare_references_.size();
    node.newest_incoming = 0;
    node.tree = tree;
    for (uint32_t i = 0; i < node.count; ++i) {
      spare_references_.push_back(references[i]);
      visit(references[i], {object, i});
    }
  }
  references_.swap(spare_references_);
  incoming_.resize(1);
}

}  // namespace lifeline::recorder

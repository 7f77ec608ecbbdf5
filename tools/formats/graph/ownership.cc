#include "tools/formats/graph/ownership.h"

#include <deque>

namespace lifeline::tools {
namespace {

using Object = ObjectGraph::Object;

// The traversal is breadth-first because the queue shows which objects come next, so they can be
// prefetched and their cache misses overlap.
std::vector<bool> FindReachable(const ObjectGraph& graph) {
  constexpr size_t kPrefetchDistance = 8;
  std::vector<bool> reached(graph.size());
  std::deque<Object> queue;
  const auto visit = [&](Object object) {
    if (reached[object]) return;
    reached[object] = true;
    queue.push_back(object);
  };
  for (const Object root : graph.roots) visit(root);
  for (; !queue.empty(); queue.pop_front()) {
    if (queue.size() > 2 * kPrefetchDistance) {
      __builtin_prefetch(&graph.edge_offsets[queue[2 * kPrefetchDistance]]);
      __builtin_prefetch(graph.edges.data() + graph.edge_offsets[queue[kPrefetchDistance]]);
    }
    for (const Object target : graph.GetEdges(queue.front())) visit(target);
  }
  return reached;
}

}  // namespace

Ownership::Ownership(const ObjectGraph& graph)
    : graph_(graph), in_degree_(graph.size()), is_owned_(graph.size()) {
  const std::vector<bool> reachable = FindReachable(graph);
  for (const Object root : graph.roots) in_degree_[root] = 1;
  for (Object object = 0; object < graph.size(); ++object) {
    if (!reachable[object]) continue;
    for (const Object target : graph.GetEdges(object)) {
      in_degree_[target] += in_degree_[target] < kMaxInDegree ? 1 : 0;
    }
  }
  for (Object object = 0; object < graph.size(); ++object)
    is_owned_[object] = in_degree_[object] == 1;
  for (const Object root : graph.roots) is_owned_[root] = false;
}

}  // namespace lifeline::tools

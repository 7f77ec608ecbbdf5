#pragma once

#include <cstdint>
#include <vector>

#include "tools/formats/graph/object_graph.h"

namespace lifeline::tools {

// Partitions the reachable objects into ownership trees. An object that is not a root and has
// exactly one incoming reference is owned by the holder of that reference, and dies with it. Every
// other reachable object is the head of a tree.
class Ownership {
 public:
  using Object = ObjectGraph::Object;
  static constexpr uint8_t kMaxInDegree = 254;

  explicit Ownership(const ObjectGraph& graph);

  // Returns the number of references from reachable objects, plus one if `object` is a root. The
  // count saturates at kMaxInDegree.
  uint8_t GetInDegree(Object object) const { return in_degree_[object]; }
  bool IsReachable(Object object) const { return in_degree_[object] > 0; }
  bool IsOwned(Object object) const { return is_owned_[object]; }
  bool IsTreeHead(Object object) const { return IsReachable(object) && !IsOwned(object); }

  // Calls `visit` for `subtree_root` and for every object that it owns transitively, owners first.
  // `visit` must not call WalkTree, because walks share one stack.
  template <typename Visitor>
  void WalkTree(Object subtree_root, Visitor visit) {
    for (stack_.push_back(subtree_root); !stack_.empty();) {
      const Object object = stack_.back();
      stack_.pop_back();
      visit(object);
      for (const Object target : graph_.GetEdges(object)) {
        if (IsOwned(target)) stack_.push_back(target);
      }
    }
  }

 private:
  const ObjectGraph& graph_;
  std::vector<uint8_t> in_degree_;
  // Duplicates information in in_degree_, but is small enough to stay in the cache during walks.
  std::vector<bool> is_owned_;
  std::vector<Object> stack_;
};

}  // namespace lifeline::tools

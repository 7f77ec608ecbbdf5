#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tools/recorder/raw_log.h"

namespace lifeline::recorder {

// A model of the references in a replay's heap at the current step, with an index of incoming
// edges.
class ShadowGraph {
 public:
  struct Edge {
    ObjectId holder = 0;
    uint32_t index = 0;
  };

  void AddObject(ObjectId object, uint32_t references, bool is_array);
  void Store(Edge edge, ObjectId value);
  // Discards the objects that are unreachable from `roots`, and computes a breadth-first spanning
  // tree of the rest.
  void Prune(std::span<const ObjectId> roots);

  ObjectId GetTarget(Edge edge) const {
    return references_[nodes_[edge.holder].first + edge.index];
  }
  bool IsArray(ObjectId object) const { return nodes_[object].is_array; }
  // Returns the edge to `object` in the tree of the last Prune(); it may since have been
  // overwritten. The holder is 0 for a root and for an object allocated since.
  Edge GetTreeEdge(ObjectId object) const { return nodes_[object].tree; }

  // Calls `visit` for some edges that currently point to `object`: its tree edge, and then the most
  // recently stored ones, up to kMaxIncomingEdges. Unlinks the overwritten edges that it
  // encounters.
  void ForEachRecentIncomingEdge(ObjectId object, auto visit) {
    Node& node = nodes_[object];
    if (node.tree.holder != 0 && GetTarget(node.tree) == object) visit(node.tree);
    uint32_t* link = &node.newest_incoming;
    for (int visited = 0; *link != 0 && visited < kMaxIncomingEdges;) {
      Incoming& incoming = incoming_[*link];
      if (GetTarget(incoming.edge) == object) {
        visit(incoming.edge);
        ++visited;
        link = &incoming.older;
      } else {
        *link = incoming.older;
      }
    }
  }

 private:
  static constexpr int kMaxIncomingEdges = 4;

  struct Node {
    uint64_t first = 0;  // The index of its first reference in references_.
    uint32_t count = 0;
    uint32_t newest_incoming = 0;  // An index into incoming_, or 0 for none.
    Edge tree;
    bool is_array = false;
  };
  // A list node for an edge stored since the last Prune(). The edge may have been overwritten.
  struct Incoming {
    Edge edge;
    uint32_t older = 0;
  };

  std::vector<Node> nodes_;
  std::vector<ObjectId> references_;
  std::vector<ObjectId> spare_references_;
  std::vector<Incoming> incoming_{1};
};

}  // namespace lifeline::recorder

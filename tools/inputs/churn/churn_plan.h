#pragma once

#include <cstdint>
#include <vector>

#include "lifeline/byte_size.h"
#include "tools/formats/graph/object_graph.h"

namespace lifeline::tools {

// The graph that is rebuilt from a heap dump, and the parts of it that a churn model can replace.
struct ChurnPlan {
  using Object = ObjectGraph::Object;
  static constexpr uint64_t kMaxPartBytes = 64 * kKiB;

  // An object together with all the objects that it owns (see Ownership). Exactly one reference
  // points into a part, so a single store replaces it.
  struct Part {
    Object root;
    uint32_t holder_index;  // The index in `holders` of the object that refers to `root`.
    uint32_t slot;          // The holder's reference slot that does so.
    uint32_t bytes;
  };

  explicit ChurnPlan(const ObjectGraph& dump);

  // The reachable objects of the app's own heap, in the dump's order, followed by an array of the
  // roots. An object's non-null references occupy its first slots.
  ObjectGraph graph;
  uint64_t bytes = 0;
  std::vector<bool> is_owned;
  std::vector<Part> parts;  // In the dump's order, which is taken to be oldest first.
  // The objects that refer to parts. They belong to no part, so they never die.
  std::vector<Object> holders;
  uint64_t part_bytes = 0;
  uint32_t max_part_depth = 0;
};

}  // namespace lifeline::tools

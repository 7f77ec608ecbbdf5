#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tools/formats/graph/object_graph.h"

namespace lifeline::tools {

// A number of objects and their total size.
struct ObjectTotals {
  void Add(const ObjectTotals& other) {
    objects += other.objects;
    bytes += other.bytes;
  }

  uint64_t objects = 0;
  uint64_t bytes = 0;
};

struct NamedTotals {
  std::string name;
  ObjectTotals totals;
};

// A group of ownership trees, and the totals of the objects in them.
struct TreeGroup {
  std::string name;
  uint64_t trees = 0;
  ObjectTotals contents;
};

struct GraphSummary {
  // The lower bound of each degree bucket.
  static constexpr std::array<uint32_t, 7> kDegreeBounds = {0, 1, 2, 3, 5, 17, 129};
  using DegreeCounts = std::array<uint64_t, kDegreeBounds.size()>;

  ObjectTotals all;
  ObjectTotals reachable;
  uint64_t class_objects = 0;
  uint64_t references = 0;
  std::vector<NamedTotals> spaces;
  std::vector<NamedTotals> classes;  // Sorted by descending bytes.
  // The remaining members describe only reachable objects.
  DegreeCounts in_degrees = {};
  DegreeCounts out_degrees = {};
  std::vector<TreeGroup> trees_by_size;
  // Grouped by the class of the head, and sorted by descending bytes.
  std::vector<TreeGroup> trees_by_head;
};

GraphSummary SummarizeGraph(const ObjectGraph& graph);

}  // namespace lifeline::tools

#include "tools/commands/inspect/graph_summary.h"

#include <algorithm>
#include <tuple>

#include "lifeline/byte_size.h"
#include "tools/formats/graph/ownership.h"

namespace lifeline::tools {
namespace {

// The lower bound of each tree size bucket. 4 KB and 16 KB are the page sizes, below which a tree
// cannot have pages of its own.
constexpr std::array<uint64_t, 6> kTreeSizeBounds = {0, 64, 512, 4 * kKiB, 16 * kKiB, kMiB};

template <typename Bounds>
size_t FindBucket(const Bounds& lower_bounds, uint64_t value) {
  return std::ranges::count_if(lower_bounds, [&](uint64_t bound) { return bound <= value; }) - 1;
}

ObjectTotals ComputeTotals(const ObjectGraph::Descriptor& descriptor, uint64_t count = 1) {
  return descriptor.is_class ? ObjectTotals{} : ObjectTotals{count, count * descriptor.bytes};
}

// Removes the empty rows, and sorts the rest by descending bytes and then by name.
template <typename Row>
void SortRows(std::vector<Row>& rows, ObjectTotals Row::* totals) {
  std::erase_if(rows, [&](const Row& row) { return (row.*totals).objects == 0; });
  std::ranges::sort(rows, [&](const Row& a, const Row& b) {
    return std::tie((b.*totals).bytes, a.name) < std::tie((a.*totals).bytes, b.name);
  });
}

void CountObjects(const ObjectGraph& graph, GraphSummary& summary) {
  std::vector<uint64_t> counts(graph.descriptors.size());
  for (const uint32_t index : graph.descriptor_indices) ++counts[index];
  for (const std::string& name : graph.space_names) summary.spaces.push_back({name, {}});
  for (const std::string& name : graph.class_names) summary.classes.push_back({name, {}});
  for (size_t i = 0; i < counts.size(); ++i) {
    const ObjectGraph::Descriptor& descriptor = graph.descriptors[i];
    const ObjectTotals totals = ComputeTotals(descriptor, counts[i]);
    summary.all.Add(totals);
    summary.spaces[descriptor.space].totals.Add(totals);
    summary.classes[descriptor.class_index].totals.Add(totals);
    if (descriptor.is_class) summary.class_objects += counts[i];
  }
  SortRows(summary.spaces, &NamedTotals::totals);
  SortRows(summary.classes, &NamedTotals::totals);
}

void CountDegrees(const ObjectGraph& graph, const Ownership& ownership, GraphSummary& summary) {
  for (ObjectGraph::Object object = 0; object < graph.size(); ++object) {
    const ObjectGraph::Descriptor& descriptor = graph.GetDescriptor(object);
    if (descriptor.is_class || !ownership.IsReachable(object)) continue;
    summary.reachable.Add(ComputeTotals(descriptor));
    ++summary.in_degrees[FindBucket(GraphSummary::kDegreeBounds, ownership.GetInDegree(object))];
    ++summary.out_degrees[FindBucket(GraphSummary::kDegreeBounds, graph.GetEdges(object).size())];
  }
}

void CountTrees(const ObjectGraph& graph, Ownership& ownership, GraphSummary& summary) {
  for (const uint64_t min_bytes : kTreeSizeBounds) {
    summary.trees_by_size.push_back({"from " + FormatByteSize(min_bytes), 0, {}});
  }
  for (const std::string& name : graph.class_names) {
    summary.trees_by_head.push_back({name, 0, {}});
    summary.trees_by_head.push_back({"statics of " + name, 0, {}});
  }
  for (ObjectGraph::Object head = 0; head < graph.size(); ++head) {
    if (!ownership.IsTreeHead(head)) continue;
    ObjectTotals contents;
    ownership.WalkTree(
        head, [&](auto object) { contents.Add(ComputeTotals(graph.GetDescriptor(object))); });
    if (contents.objects == 0) continue;
    const ObjectGraph::Descriptor& descriptor = graph.GetDescriptor(head);
    for (TreeGroup* group :
         {&summary.trees_by_size[FindBucket(kTreeSizeBounds, contents.bytes)],
          &summary.trees_by_head[2 * descriptor.class_index + descriptor.is_class]}) {
      ++group->trees;
      group->contents.Add(contents);
    }
  }
  SortRows(summary.trees_by_head, &TreeGroup::contents);
}

}  // namespace

GraphSummary SummarizeGraph(const ObjectGraph& graph) {
  GraphSummary summary;
  summary.references = graph.edges.size();
  CountObjects(graph, summary);
  Ownership ownership(graph);
  CountDegrees(graph, ownership, summary);
  CountTrees(graph, ownership, summary);
  return summary;
}

}  // namespace lifeline::tools

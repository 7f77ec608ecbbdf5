#include "tools/inputs/churn/churn_plan.h"

#include <algorithm>
#include <unordered_map>

#include "lifeline/class_layout.h"
#include "tools/formats/graph/ownership.h"

namespace lifeline::tools {
namespace {

using Object = ObjectGraph::Object;
using Descriptor = ObjectGraph::Descriptor;

constexpr Object kExcluded = UINT32_MAX;

// Copies the subgraph of a dump that ART's collector manages: the reachable objects outside the
// immune spaces. References from immune objects become roots.
class AppHeapCopier {
 public:
  explicit AppHeapCopier(const ObjectGraph& dump)
      : dump_(dump), new_indices_(dump.size(), kExcluded) {
    const Ownership ownership(dump);
    std::vector<bool> is_inline(dump.size());
    uint32_t count = 0;
    for (Object object = 0; object < dump.size(); ++object) {
      if (HasInlineArray(object)) is_inline[object + 1] = true;
      if (!ownership.IsReachable(object) || is_inline[object]) continue;
      if (IsImmune(object)) {
        roots_.insert(roots_.end(), dump.GetEdges(object).begin(), dump.GetEdges(object).end());
      } else {
        new_indices_[object] = count++;
      }
    }
    roots_.insert(roots_.end(), dump.roots.begin(), dump.roots.end());
    std::erase_if(roots_, [&](Object root) { return new_indices_[root] == kExcluded; });
    std::ranges::sort(roots_);
    roots_.erase(std::unique(roots_.begin(), roots_.end()), roots_.end());
  }

  ObjectGraph CopyAppHeap() {
    app_.class_names = dump_.class_names;
    app_.descriptors = dump_.descriptors;
    for (Object object = 0; object < dump_.size(); ++object) {
      if (new_indices_[object] == kExcluded) continue;
      const Descriptor& descriptor = dump_.GetDescriptor(object);
      const std::span<const Object> edges = dump_.GetEdges(object);
      if (descriptor.is_class) {
        AddArray(edges);
      } else if (HasInlineArray(object)) {
        AddString(descriptor, object + 1);
      } else {
        app_.AddObject(dump_.descriptor_indices[object]);
        AddEdges(edges.first(std::min<size_t>(edges.size(), descriptor.reference_slots)));
      }
    }
    app_.roots = {app_.size()};
    AddArray(roots_);
    return std::move(app_);
  }

 private:
  // ART never moves or frees objects in the zygote space or the boot image.
  bool IsImmune(Object object) const {
    const std::string& space = dump_.space_names[dump_.GetDescriptor(object).space];
    return space == "zygote" || space == "image";
  }
  // Returns true for a string whose characters the dump shows as a separate array, although ART
  // stores them inline. That is the only edge that has no reference slot.
  bool HasInlineArray(Object object) const {
    const Descriptor& descriptor = dump_.GetDescriptor(object);
    const std::span<const Object> edges = dump_.GetEdges(object);
    return !descriptor.is_class && descriptor.reference_slots == 0 && edges.size() == 1 &&
           edges[0] == object + 1;
  }

  void AddEdges(std::span<const Object> targets) {
    for (const Object target : targets) {
      if (new_indices_[target] != kExcluded) app_.edges.push_back(new_indices_[target]);
    }
  }
  void AddArray(std::span<const Object> targets) {
    app_.AddObject(app_.descriptors.size());
    app_.descriptors.push_back({.bytes = ArrayBytes(sizeof(uint32_t), targets.size()),
                                .reference_slots = static_cast<uint32_t>(targets.size()),
                                .is_array = true});
    AddEdges(targets);
  }
  void AddString(const Descriptor& string, Object characters) {
    const auto [entry, is_new] = string_descriptors_.try_emplace(
        string.bytes + dump_.GetDescriptor(characters).bytes, app_.descriptors.size());
    if (is_new) app_.descriptors.push_back({.bytes = entry->first, .is_array = true});
    app_.AddObject(entry->second);
  }

  const ObjectGraph& dump_;
  std::vector<Object> new_indices_;  // Each dump object's index in `app_`, or kExcluded.
  std::vector<Object> roots_;
  std::unordered_map<uint64_t, uint32_t> string_descriptors_;  // Keyed by size in bytes.
  ObjectGraph app_;
};

struct SubtreeSize {
  uint64_t bytes = 0;
  uint32_t depth = 1;
};

// Returns, for each object, the size and depth of the ownership subtree that is rooted at it.
std::vector<SubtreeSize> MeasureSubtrees(const ObjectGraph& graph, Ownership& ownership) {
  std::vector<Object> preorder;
  for (Object head = 0; head < graph.size(); ++head) {
    if (ownership.IsTreeHead(head))
      ownership.WalkTree(head, [&](Object object) { preorder.push_back(object); });
  }
  std::vector<SubtreeSize> subtrees(graph.size());
  for (auto object = preorder.rbegin(); object != preorder.rend(); ++object) {
    SubtreeSize& subtree = subtrees[*object];
    subtree.bytes = graph.GetDescriptor(*object).bytes;
    for (const Object target : graph.GetEdges(*object)) {
      if (!ownership.IsOwned(target)) continue;
      subtree.bytes += subtrees[target].bytes;
      subtree.depth = std::max(subtree.depth, subtrees[target].depth + 1);
    }
  }
  return subtrees;
}

}  // namespace

ChurnPlan::ChurnPlan(const ObjectGraph& dump)
    : graph(AppHeapCopier(dump).CopyAppHeap()), is_owned(graph.size()) {
  Ownership ownership(graph);
  const std::vector<SubtreeSize> subtrees = MeasureSubtrees(graph, ownership);
  const auto fits_in_part = [&](Object object) {
    return ownership.IsOwned(object) && subtrees[object].bytes <= kMaxPartBytes;
  };
  for (Object object = 0; object < graph.size(); ++object) {
    bytes += graph.GetDescriptor(object).bytes;
    is_owned[object] = ownership.IsOwned(object);
    if (fits_in_part(object) || !ownership.IsReachable(object)) continue;
    const std::span<const Object> edges = graph.GetEdges(object);
    for (uint32_t slot = 0; slot < edges.size(); ++slot) {
      const Object root = edges[slot];
      if (!fits_in_part(root)) continue;
      if (holders.empty() || holders.back() != object) holders.push_back(object);
      parts.push_back({root, static_cast<uint32_t>(holders.size() - 1), slot,
                       static_cast<uint32_t>(subtrees[root].bytes)});
      part_bytes += subtrees[root].bytes;
      max_part_depth = std::max(max_part_depth, subtrees[root].depth);
    }
  }
  std::ranges::sort(parts, {}, &Part::root);
}

}  // namespace lifeline::tools

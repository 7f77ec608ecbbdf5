#include "runtime/lifeline/alignment/subgraphs.h"

#include <algorithm>
#include <utility>

#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {
namespace {

// The depth-first traversal behind PartitionIntoSubgraphs.
class SubgraphTraversal {
 public:
  SubgraphTraversal(ObjectSet& set, std::byte* base, const Lgp* lgp, uint64_t quota)
      : set_(set), base_(base), lgp_(lgp), quota_(quota) {}

  bool is_done() const { return partition_.bytes >= quota_; }
  Partition TakePartition() { return std::move(partition_); }

  // Adds the subgraph at `root` to the partition, and then the subgraphs that it owns.
  void TraverseFrom(Offset root) {
    if (!set_.Contains(root)) return;
    cut_targets_.push_back({root, Subgraph::kNoOwner, 0});
    while (!cut_targets_.empty()) {
      const Subgraph next = cut_targets_.back();
      cut_targets_.pop_back();
      if (!is_done() && set_.Contains(next.root)) TakeSubgraph(next);
    }
  }

 private:
  void TakeSubgraph(Subgraph subgraph) {
    const size_t first_run = partition_.runs.size();
    for (stack_.assign(1, subgraph.root); !stack_.empty() && !is_done();) {
      const Offset object = stack_.back();
      stack_.pop_back();
      if (!set_.Contains(object)) continue;
      set_.Remove(object);
      const uint32_t bytes = PushChildren(object);
      if (partition_.runs.size() == first_run) partition_.runs.push_back({object, object});
      AppendExtent(partition_.runs, {object, object + bytes});
      subgraph.bytes += bytes;
      partition_.bytes += bytes;
    }
    partition_.subgraphs.push_back(subgraph);
    partition_.first_run.push_back(partition_.runs.size());
  }

  uint32_t PushChildren(Offset object) {
    std::byte* const address = base_ + object;
    const uint32_t key = lgp_ != nullptr ? Lgp::GetKey(address) : 0;
    const size_t first = stack_.size();
    const uint32_t bytes = ForEachObjectSlot(base_, address, [&](uint32_t offset) {
      const Offset child = LoadWord(address, offset);
      if (!set_.Contains(child)) return;
      if (key != 0 && lgp_->IsMutable(key, offset)) {
        cut_targets_.push_back({child, static_cast<uint32_t>(partition_.subgraphs.size()), 0});
      } else {
        __builtin_prefetch(base_ + child);
        stack_.push_back(child);
      }
    });
    // Visit the first field first, which is the order in which most structures are allocated.
    std::reverse(stack_.begin() + first, stack_.end());
    return bytes;
  }

  ObjectSet& set_;
  std::byte* base_;
  const Lgp* lgp_;
  uint64_t quota_;
  Partition partition_;
  std::vector<Offset> stack_;
  std::vector<Subgraph> cut_targets_;
};

}  // namespace

std::vector<Offset> FindSlotsInto(const ObjectSet& set, const std::byte* base,
                                  const MarkBitmap& marks, std::span<const Extent> cards) {
  std::vector<Offset> slots;
  ForEachMarkedSlot(base, marks, cards, [&](Offset holder, Offset slot) {
    if (set.Contains(LoadWord(base, slot)) && !set.Contains(holder)) slots.push_back(slot);
  });
  return slots;
}

Partition PartitionIntoSubgraphs(ObjectSet& set, std::byte* base,
                                 const IncomingReferences& incoming, const Lgp* lgp,
                                 uint64_t quota) {
  SubgraphTraversal traversal(set, base, lgp, quota);
  for (const Offset slot : incoming.slots) traversal.TraverseFrom(LoadWord(base, slot));
  // Roots come after the slots, because a root is often a temporary reference into the middle of a
  // structure.
  for (const Ref root : incoming.roots) traversal.TraverseFrom(ToOffset(root));
  for (Extent rest : set.extents()) {
    while (!traversal.is_done() && (rest.begin = set.FindNext(rest)) != rest.end) {
      traversal.TraverseFrom(rest.begin);
    }
  }
  return traversal.TakePartition();
}

}  // namespace lifeline

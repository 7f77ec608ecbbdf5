#include "tools/commands/inspect/cohort.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lifeline::tools {

Cohort::Cohort(const trace::Interpreter& heap)
    : heap_(heap),
      snapshot_(heap),
      start_bytes_(heap.allocated_bytes()),
      members_(heap.objects().size(), kNotMember),
      death_times_(size(), UINT64_MAX),
      overwrite_counts_(snapshot_.graph.edges.size()) {
  for (uint32_t member = 0; member < size(); ++member) members_[snapshot_.ids[member]] = member;
}

void Cohort::OnOverwrite(Id holder, uint32_t index) {
  const uint32_t member = FindMember(holder);
  if (member == kNotMember) return;
  const uint32_t first = snapshot_.graph.edge_offsets[member];
  const auto indices =
      std::span(snapshot_.edge_indices).subspan(first, snapshot_.graph.GetEdges(member).size());
  const auto found = std::ranges::lower_bound(indices, index);
  if (found == indices.end() || *found != index) return;
  uint8_t& count = overwrite_counts_[first + (found - indices.begin())];
  if (count < UINT8_MAX) ++count;
}

void Cohort::OnDeath(Id id) {
  if (FindMember(id) != kNotMember)
    death_times_[std::exchange(members_[id], kNotMember)] = window_bytes();
}

Cohort::Changes Cohort::CountChanges() const {
  const uint64_t window = std::max<uint64_t>(window_bytes(), 1);
  Changes changes;
  size_t edge = 0;
  for (uint32_t member = 0; member < size(); ++member) {
    const auto targets = snapshot_.graph.GetEdges(member);
    bool any_changed = false;
    for (const uint32_t target : targets) {
      const auto [earlier, later] = std::minmax(death_times_[member], death_times_[target]);
      const uint64_t gap = std::min(later, window) - std::min(earlier, window);
      const bool changed = overwrite_counts_[edge++] > 0;
      GapCounts& gaps = changed ? changes.changed_gaps : changes.unchanged_gaps;
      ++gaps[std::min<uint64_t>(gap * kGapBins / window, kGapBins - 1)];
      any_changed |= changed;
    }
    if (targets.empty()) {
      ++changes.without_references;
    } else {
      ++(any_changed ? changes.changed : changes.unchanged);
    }
  }
  return changes;
}

Cohort::Partition Cohort::ComputePartition(uint8_t layers) const {
  const ObjectGraph& graph = snapshot_.graph;
  Partition partition;
  std::vector<bool> assigned(size());
  std::vector<uint32_t> heads = graph.roots;
  std::vector<uint32_t> worklist;
  for (size_t next = 0; next < heads.size(); ++next) {
    uint64_t bytes = 0;
    for (worklist = {heads[next]}; !worklist.empty();) {
      const uint32_t object = worklist.back();
      worklist.pop_back();
      if (assigned[object]) continue;
      assigned[object] = true;
      bytes += graph.GetDescriptor(object).bytes;
      size_t edge = graph.edge_offsets[object];
      for (const uint32_t target : graph.GetEdges(object)) {
        (overwrite_counts_[edge++] >= layers ? heads : worklist).push_back(target);
      }
    }
    if (bytes > 0) partition.subgraphs[std::bit_ceil(bytes)].Add({1, bytes});
  }
  partition.cut_edges = heads.size() - graph.roots.size();
  return partition;
}

}  // namespace lifeline::tools

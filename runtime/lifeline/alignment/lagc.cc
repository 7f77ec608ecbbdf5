#include "runtime/lifeline/alignment/lagc.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "runtime/os/check.h"

namespace lifeline {

Alignment AlignSubgraphs(std::span<const Subgraph> subgraphs, uint32_t large_bytes,
                         uint32_t page_bytes) {
  const auto is_small = [&](uint32_t i) {
    return i != Subgraph::kNoOwner && subgraphs[i].bytes < large_bytes;
  };
  // An owner precedes its subgraphs, so a backward pass has summed them when it reaches the owner.
  std::vector<uint32_t> group_bytes(subgraphs.size());
  std::vector<uint32_t> group_root(subgraphs.size());
  for (auto i = static_cast<uint32_t>(subgraphs.size()); i-- > 0;) {
    DCHECK(subgraphs[i].owner == Subgraph::kNoOwner || subgraphs[i].owner < i);
    group_bytes[i] += subgraphs[i].bytes;
    const bool joins_owner =
        is_small(i) && group_bytes[i] < page_bytes && is_small(subgraphs[i].owner);
    group_root[i] = joins_owner ? subgraphs[i].owner : i;
    if (joins_owner) group_bytes[group_root[i]] += group_bytes[i];
  }
  Alignment alignment;
  for (uint32_t i = 0; i < subgraphs.size(); ++i) {
    group_root[i] = group_root[group_root[i]];
    (is_small(i) ? alignment.small : alignment.large).push_back(i);
  }
  std::ranges::sort(alignment.small, {}, [&](uint32_t i) {
    return std::tuple(subgraphs[group_root[i]].owner, group_root[i], i);
  });
  return alignment;
}

std::vector<Extent> GetRunsInLayoutOrder(const Partition& partition, const Alignment& alignment) {
  std::vector<Extent> runs;
  for (const auto* subgraphs : {&alignment.large, &alignment.small}) {
    for (const uint32_t i : *subgraphs) {
      std::ranges::copy(partition.GetRuns(i), std::back_inserter(runs));
    }
  }
  return runs;
}

void LayOutSubgraphs(const Partition& partition, const Alignment& alignment,
                     RelocationPlanBuilder& plan_builder) {
  const auto place = [&](uint32_t subgraph) {
    for (const Extent run : partition.GetRuns(subgraph)) plan_builder.PackObjects(run);
  };
  for (const uint32_t subgraph : alignment.large) {
    plan_builder.StartPage();
    place(subgraph);
  }
  plan_builder.StartPage();
  for (const uint32_t subgraph : alignment.small) place(subgraph);
}

void RecordSubgraphs(Cycle& cycle, const Partition& partition) {
  cycle.record().aligning = true;
  if (!cycle.is_detailed()) return;
  for (const Subgraph& subgraph : partition.subgraphs) {
    cycle.record().detail.subgraph_bytes.push_back(subgraph.bytes);
  }
}

}  // namespace lifeline

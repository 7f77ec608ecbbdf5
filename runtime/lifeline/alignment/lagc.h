#pragma once

// LAGC, the lifetime-alignment collection, decides the order in which subgraphs are placed on
// pages.

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/lifeline/alignment/subgraphs.h"

namespace lifeline {

// Indices of subgraphs, in the order in which they are laid out.
struct Alignment {
  std::vector<uint32_t> large;  // Each has whole pages to itself.
  std::vector<uint32_t> small;  // Packed back to back, one ownership group at a time.
};

// Orders `subgraphs`, of which those under `large_bytes` are small. A small subgraph joins the
// group of its small owner, transitively, until the group reaches `page_bytes`. Each group starts
// with its topmost owner, and groups that have the same owner are adjacent.
Alignment AlignSubgraphs(std::span<const Subgraph> subgraphs, uint32_t large_bytes,
                         uint32_t page_bytes);

// Returns the object ranges of the large subgraphs, followed by those of the small ones.
std::vector<Extent> GetRunsInLayoutOrder(const Partition& partition, const Alignment& alignment);

// Appends the moves for `alignment`. Each large subgraph starts a page and shares no page.
void LayOutSubgraphs(const Partition& partition, const Alignment& alignment,
                     RelocationPlanBuilder& plan_builder);

// Records that the collection ran LAGC and, in a detailed record, the size of each subgraph.
void RecordSubgraphs(Cycle& cycle, const Partition& partition);

}  // namespace lifeline

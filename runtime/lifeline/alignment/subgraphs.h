#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/lifeline/alignment/lgp.h"
#include "runtime/lifeline/alignment/object_set.h"

namespace lifeline {

// The objects that stay connected when the mutable edges are cut. They are expected to die
// together.
struct Subgraph {
  static constexpr uint32_t kNoOwner = UINT32_MAX;

  Offset root;
  uint32_t owner;  // The earlier subgraph that holds the cut edge which first reached it.
  uint32_t bytes;
};
static_assert(sizeof(Subgraph) == 12);

struct Partition {
  std::vector<Subgraph> subgraphs;
  // The objects of each subgraph in turn, in depth-first order. Adjacent objects share a run.
  std::vector<Extent> runs;
  // The index in `runs` at which each subgraph starts, followed by the size of `runs`.
  std::vector<uint32_t> first_run = {0};
  uint64_t bytes = 0;

  std::span<const Extent> GetRuns(size_t subgraph) const {
    return std::span(runs).subspan(first_run[subgraph],
                                   first_run[subgraph + 1] - first_run[subgraph]);
  }
};

// The references by which the rest of the heap reaches a set of objects.
struct IncomingReferences {
  std::span<const Ref> roots;
  std::span<const Offset> slots;
};

// Returns the slots in `cards` by which marked objects outside `set` refer to objects in it.
std::vector<Offset> FindSlotsInto(const ObjectSet& set, const std::byte* base,
                                  const MarkBitmap& marks, std::span<const Extent> cards);

// Removes objects from `set`, depth first from the `incoming` references, until it is empty or
// `quota` bytes have been removed. If `lgp` is null, no edge is cut. Concurrent stores by mutators
// change only the order, because a final scan of `set` finds each object that the traversal missed.
Partition PartitionIntoSubgraphs(ObjectSet& set, std::byte* base,
                                 const IncomingReferences& incoming, const Lgp* lgp,
                                 uint64_t quota);

}  // namespace lifeline

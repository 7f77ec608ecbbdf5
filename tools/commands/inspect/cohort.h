#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "tools/commands/inspect/graph_summary.h"
#include "tools/commands/inspect/trace_graph.h"

namespace lifeline::tools {

// Tracks the objects that are live at one mark, and the edges between them, until the end of the
// trace. The results test the assumption behind partitioning by lifetime: that the source and the
// target of an edge that is never overwritten die together.
class Cohort {
 public:
  using Id = trace::Interpreter::Id;
  static constexpr size_t kGapBins = 20;
  using GapCounts = std::array<uint64_t, kGapBins>;

  struct Changes {
    // Object counts, by whether any outgoing edge was overwritten.
    uint64_t without_references = 0;
    uint64_t unchanged = 0;
    uint64_t changed = 0;
    // Histograms of edges by the time between the deaths of source and target, in twentieths of the
    // window. An object that outlives the window is treated as dying at its end.
    GapCounts unchanged_gaps = {};
    GapCounts changed_gaps = {};
  };

  struct Partition {
    uint64_t cut_edges = 0;
    // Keyed by subgraph size, rounded up to a power of two. `objects` counts subgraphs.
    std::map<uint64_t, ObjectTotals> subgraphs;
  };

  explicit Cohort(const trace::Interpreter& heap);

  // Called when the non-null reference `index` of `holder` gets a different value.
  void OnOverwrite(Id holder, uint32_t index);
  void OnDeath(Id id);

  // The length of the window: the bytes allocated since the cohort was created.
  uint64_t window_bytes() const { return heap_.allocated_bytes() - start_bytes_; }
  uint64_t size() const { return snapshot_.ids.size(); }
  Changes CountChanges() const;
  // Cuts the edges that were overwritten at least `layers` times, as LGP would if it sampled every
  // store. Each object belongs to the first subgraph that reaches it.
  Partition ComputePartition(uint8_t layers) const;

 private:
  static constexpr uint32_t kNotMember = UINT32_MAX;

  uint32_t FindMember(Id id) const { return id < members_.size() ? members_[id] : kNotMember; }

  const trace::Interpreter& heap_;
  TraceGraph snapshot_;
  uint64_t start_bytes_;
  // By id: the object's index in the graph, or kNotMember once it has died.
  std::vector<uint32_t> members_;
  std::vector<uint64_t> death_times_;      // By member: window_bytes() at its death.
  std::vector<uint8_t> overwrite_counts_;  // By edge; saturates at 255.
};

}  // namespace lifeline::tools

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/commands/inspect/cohort.h"

namespace lifeline::tools {

// Collects statistics by interpreting a trace once. The allocation, store and lifetime counts
// exclude the starting heap.
class TraceStatistics : private trace::Interpreter::Observer {
 public:
  // The lower bound of each bucket of `lifetimes`, in snapshots survived.
  static constexpr std::array<uint32_t, 7> kAgeBounds = {0, 1, 2, 4, 8, 16, 32};

  struct Snapshot {
    uint64_t allocated_bytes;
    uint64_t recorded_live_bytes;
    uint64_t replayed_live_bytes;
  };

  explicit TraceStatistics(const std::string& path);

  const trace::Header& header() const { return heap_.header(); }

  GraphSummary peak;                // The heap at the mark with the most live bytes.
  std::vector<Snapshot> snapshots;  // Element 0 is the starting heap.
  std::optional<Cohort> cohort;     // Starts a quarter of the way through the snapshots.
  ObjectTotals allocated;
  std::vector<NamedTotals> allocated_by_class;            // Sorted by descending bytes.
  std::array<ObjectTotals, kAgeBounds.size()> lifetimes;  // Counts only objects that died.
  uint64_t stores = 0;
  uint64_t overwrites = 0;  // Stores that changed a non-null reference.
  uint64_t overwritten_objects = 0;

 private:
  using Id = trace::Interpreter::Id;

  struct ObjectState {
    uint32_t marks_before_allocation = 0;
    bool overwritten = false;
  };

  void OnAllocate(Id id) override;
  void OnStore(Id holder, uint32_t index, Id old_value, Id value) override;
  void OnDeath(Id id) override;
  void OnMark(const trace::Block& block) override;

  trace::Interpreter heap_;
  std::vector<ObjectState> object_states_;
  std::vector<ObjectTotals> by_class_;
  bool seen_peak_ = false;
};

}  // namespace lifeline::tools

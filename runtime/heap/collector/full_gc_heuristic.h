#pragma once

#include "lifeline/listener.h"
#include "lifeline/statistics.h"

namespace lifeline {

// Models the cost of a collection from its counters, in approximate nanoseconds. The estimate has
// no timing noise, so decisions that are based on it are reproducible.
inline double EstimateCost(const CollectionRecord& record) {
  const Statistics& counts = record.counts;
  const double fixed = 100e3 + record.used_bytes / 256.0;
  const double relocation = counts.relocation_count * (counts.bytes_kept / 16.0) +
                            counts.bytes_remapped / 8.0 + counts.bytes_copied / 2.0;
  return fixed + counts.bytes_marked / 5.0 + relocation;
}

// ART's rule for choosing between young and full collections. A young collection follows each full
// one. Collections stay young while their throughput (bytes freed per unit of CPU time), multiplied
// by `young_weight`, is at least the mean throughput of the full collections.
class FullGcHeuristic {
 public:
  // If `deterministic`, EstimateCost replaces the measured CPU time.
  explicit FullGcHeuristic(bool deterministic, double young_weight = 0.5)
      : deterministic_(deterministic), young_weight_(young_weight) {}

  bool ShouldCollectFull() const { return should_collect_full_; }

  void OnCollectionEnd(const CollectionRecord& record) {
    // An explicit collection can run when there is no garbage, so its throughput is ignored.
    if (record.cause == Cause::kExplicit) return;
    const double freed = record.freed_bytes + record.freed_large_bytes;
    const double cost = deterministic_ ? EstimateCost(record) : record.counts.gc_thread_ns + 1.0;
    if (record.full) {
      full_freed_ += freed;
      full_cost_ += cost;
    }
    should_collect_full_ = !record.full && young_weight_ * freed / cost < full_freed_ / full_cost_;
  }

 private:
  bool deterministic_;
  double young_weight_;
  bool should_collect_full_ = true;
  double full_freed_ = 0;
  double full_cost_ = 0;
};

}  // namespace lifeline

#pragma once

#include "runtime/lifeline/default/backoff.h"

namespace lifeline {

// Decides when the default collector runs a full collection. A period is a full collection and the
// young collections that follow it. The best period has the lowest cost per freed byte, so a period
// ends when one more young collection would raise that average. If even the first young collection
// raises it, as when dead old objects keep young ones alive (nepotism), young collections are
// retried with exponential backoff.
class AmortizedCostFullGcHeuristic {
 public:
  bool ShouldCollectFull() const { return should_collect_full_; }
  void EndPeriod() { should_collect_full_ = true; }

  // `free_bytes` is the amount that mutators can allocate before the next collection.
  void OnCollectionEnd(bool full, double cost, double free_bytes) {
    if (full) {
      period_ = {cost, free_bytes};
      young_cost_ = young_count_ = 0;
      should_collect_full_ = backoff_.is_active();
      backoff_.CountSkippedCollection();
      return;
    }
    if (young_count_ == 0) {
      const bool is_profitable = cost * period_.free_bytes < period_.cost * free_bytes;
      const bool has_low_yield = free_bytes < period_.free_bytes / kLowYieldDivisor;
      if (is_profitable) {
        backoff_.RecordSuccess();
      } else {
        backoff_.RecordFailure(has_low_yield ? kLowYieldDelay : 1);
      }
    }
    young_cost_ += cost;
    ++young_count_;
    period_ = {period_.cost + cost, period_.free_bytes + free_bytes};
    should_collect_full_ =
        young_cost_ / young_count_ * period_.free_bytes >= period_.cost * free_bytes;
  }

 private:
  // A young collection has a low yield if it leaves less free memory than the preceding full one
  // divided by kLowYieldDivisor. At least kLowYieldDelay collections then skip young collection.
  static constexpr int kLowYieldDivisor = 8;
  static constexpr int kLowYieldDelay = 8;

  struct Totals {
    double cost = 0;
    double free_bytes = 0;
  };

  bool should_collect_full_ = true;
  Totals period_;
  double young_cost_ = 0;
  int young_count_ = 0;
  Backoff backoff_;
};

}  // namespace lifeline

#pragma once

#include <algorithm>

namespace lifeline {

// Exponential backoff for a collection strategy that was unprofitable. It counts the collections
// that skip the strategy, and doubles that delay after each consecutive failure.
class Backoff {
 public:
  void RecordFailure(int min_delay = 1) {
    remaining_delay_ = delay_ = std::clamp(2 * delay_, min_delay, kMaxDelay);
  }
  void RecordSuccess() { remaining_delay_ = delay_ = 0; }
  bool is_active() const { return remaining_delay_ > 0; }
  void CountSkippedCollection() { remaining_delay_ -= is_active() ? 1 : 0; }

 private:
  static constexpr int kMaxDelay = 16;

  int delay_ = 0;
  int remaining_delay_ = 0;
};

}  // namespace lifeline

#pragma once

#include <atomic>

#include "lifeline/statistics.h"
#include "runtime/os/page_mover.h"

namespace lifeline {

// A heap's cumulative counters. Any thread may add to them, even in a signal handler. The accesses
// are relaxed, because no counter orders any other memory access.
class Counters {
 public:
  using Member = uint64_t Statistics::*;

  explicit Counters(const os::PageMover& mover) : mover_(mover) {}

  void Add(Member counter, uint64_t amount = 1) {
    std::atomic_ref(totals_.*counter).fetch_add(amount, std::memory_order_relaxed);
  }
  uint64_t Get(Member counter) const {
    return std::atomic_ref(totals_.*counter).load(std::memory_order_relaxed);
  }

  // Reads every counter, including the page mover's. The set of reads is not atomic.
  Statistics TakeSnapshot() const {
    Statistics snapshot;
    for (const Counter& counter : kCounters) snapshot.*counter.member = Get(counter.member);
    snapshot.ioctls = mover_.ioctls();
    snapshot.move_calls = mover_.counts().move_calls;
    snapshot.move_ranges = mover_.counts().move_ranges;
    snapshot.pages_moved = mover_.counts().pages_moved;
    snapshot.bytes_copied_by_kernel = mover_.counts().bytes_copied;
    return snapshot;
  }

 private:
  const os::PageMover& mover_;
  mutable Statistics totals_;
};

}  // namespace lifeline

#pragma once

#include <atomic>
#include <cstdint>

#include "lifeline/options.h"
#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/heap_accounting.h"
#include "runtime/heap/core/scheduler.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// Implements Options::collect_every, which stress tests use. Thread-safe.
class PeriodicTrigger {
 public:
  PeriodicTrigger(const Options& options, const HeapAccounting& accounting,
                  CollectionWaiter& waiter, Scheduler& scheduler)
      : options_(options), accounting_(accounting), waiter_(waiter), scheduler_(scheduler) {}

  // If a period's bytes have been allocated since the last collection that it started, waits for
  // the running collection and starts another. It is a safepoint.
  void CollectIfDue(Thread& thread);
  // Shortens the thread's TLAB to one period, so that the fast path cannot run far past its end.
  void TruncateTlab(Thread& thread) const;

 private:
  const Options& options_;
  const HeapAccounting& accounting_;
  CollectionWaiter& waiter_;
  Scheduler& scheduler_;
  std::atomic<uint64_t> allocated_at_period_start_ = 0;
};

}  // namespace lifeline

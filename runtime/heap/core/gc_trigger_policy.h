#pragma once

#include <atomic>
#include <cstdint>

#include "lifeline/listener.h"
#include "lifeline/options.h"
#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/heap_accounting.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/core/scheduler.h"
#include "runtime/heap/core/task.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Decides when a collection starts because of the heap's occupancy, native memory or the age of
// garbage. The rules and constants are ART's; docs/policy.md describes them. Thread-safe.
class GcTriggerPolicy {
 public:
  GcTriggerPolicy(const CollectorContext& context, HeapAccounting& accounting,
                  CollectionWaiter& waiter, Scheduler& scheduler)
      : options_(context.options),
        pool_(context.spaces.pool),
        sizer_(context.sizer),
        collection_mutex_(context.collection_mutex),
        accounting_(accounting),
        waiter_(waiter),
        scheduler_(scheduler) {}

  // Starts a collection if one is due. With Options::deterministic, `thread` then waits for it.
  void OnAllocationSlowPath(Thread& thread);
  // Called on the collector thread, with the finished record.
  void OnCollectionEnd(const CollectionRecord& record);
  // Suspends the time-based trigger until the next collection has been measured.
  void ForgetCollectionCost() { last_collection_cpu_ns_ = 0; }

  // Starts a full collection unless one is under way. Waits only with Options::deterministic.
  void RequestFullCollection(Cause cause);

  void AddNativeBytes(uint64_t bytes);
  void RemoveNativeBytes(uint64_t bytes);
  uint64_t native_bytes() const { return native_bytes_; }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  void CheckOccupancy(Thread& thread);
  void CheckGarbageTime();

  const Options& options_;
  const PagePool& pool_;
  const HeapSizer& sizer_;
  os::OwnedMutex& collection_mutex_;
  HeapAccounting& accounting_;
  CollectionWaiter& waiter_;
  Scheduler& scheduler_;

  std::atomic<uint64_t> native_bytes_ = 0;
  // The part of `native_bytes_` that was registered before the last collection ended.
  std::atomic<uint64_t> old_native_bytes_ = 0;

  // For Options::time_based_gc.
  std::atomic<uint64_t> last_collection_end_ns_ = 0;
  std::atomic<uint64_t> last_collection_cpu_ns_ = 0;
  std::atomic<uint64_t> next_check_ns_ = kNever;
  Task garbage_time_task_{[this] {
    const os::MutexLock lock(collection_mutex_);
    next_check_ns_ = kNever;
    CheckGarbageTime();
  }};
};

}  // namespace lifeline

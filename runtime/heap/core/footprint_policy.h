#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/gc_trigger_policy.h"
#include "runtime/heap/core/heap_accounting.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/core/scheduler.h"
#include "runtime/heap/core/task.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// Grows and shrinks the heap's footprint for events in the life of the process: a change between
// foreground and background, idleness, a low-memory signal, and the fork from a zygote. The rules
// and constants are ART's; docs/policy.md describes them. Thread-safe.
class FootprintPolicy {
 public:
  FootprintPolicy(const CollectorContext& context, HeapSizer& sizer,
                  const HeapAccounting& accounting, const ActiveCollector& collector,
                  GcTriggerPolicy& trigger_policy, CollectionWaiter& waiter, Scheduler& scheduler);

  // Called with the collection mutex held.
  void OnCollectionEnd();

  void SetForeground(bool is_foreground);
  void ClearGrowthLimit();
  // Compacts the heap, and then releases all idle memory.
  void CompactAndTrim();
  // Lets the child of a zygote start up without collecting, and then lowers its target in steps.
  void StartZygoteChild();

 private:
  // Returns a task that calls `step` with the collection mutex held.
  Task CreateTask(void (FootprintPolicy::*step)());
  // Calls `body` on this thread with the collection mutex held, without holding up pauses.
  void RunBetweenCollections(const std::function<void()>& body);

  // The rest are called with the collection mutex held.
  void SetTarget(uint64_t target);
  void UpdatePoolLimits();
  void ApplyProcessState();
  void TrimIdleHeap();
  void LowerTargetAfterFork();
  void CollectAfterFork();

  const CollectorContext& context_;
  HeapSizer& sizer_;
  const HeapAccounting& accounting_;
  const ActiveCollector& collector_;
  GcTriggerPolicy& trigger_policy_;
  CollectionWaiter& waiter_;
  Scheduler& scheduler_;
  os::OwnedMutex& collection_mutex_;

  std::atomic<bool> is_foreground_ = true;
  bool has_collected_since_fork_ GUARDED_BY(collection_mutex_) = false;

  Task process_state_task_ = CreateTask(&FootprintPolicy::ApplyProcessState);
  Task trim_task_ = CreateTask(&FootprintPolicy::TrimIdleHeap);
  Task lower_target_task_ = CreateTask(&FootprintPolicy::LowerTargetAfterFork);
  Task post_fork_collection_task_ = CreateTask(&FootprintPolicy::CollectAfterFork);
};

}  // namespace lifeline

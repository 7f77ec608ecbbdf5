#pragma once

#include <cstdint>

#include "lifeline/mutator.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/gc_trigger_policy.h"
#include "runtime/heap/core/heap_accounting.h"
#include "runtime/heap/core/periodic_trigger.h"
#include "runtime/heap/core/scheduler.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// The allocation slow path. It refills the thread's buffers, then runs ever more thorough
// collections, and at last throws OutOfMemoryError. Thread-safe.
class ObjectAllocator {
 public:
  ObjectAllocator(const CollectorContext& context, const ActiveCollector& collector,
                  const HeapAccounting& accounting, GcTriggerPolicy& trigger_policy,
                  CollectionWaiter& waiter, Scheduler& scheduler)
      : context_(context),
        collector_(collector),
        accounting_(accounting),
        trigger_policy_(trigger_policy),
        waiter_(waiter),
        scheduler_(scheduler),
        periodic_trigger_(context.options, accounting, waiter, scheduler) {}

  // Returns `bytes` of zeroed memory. It is a safepoint for `thread`, which is the caller.
  Offset Allocate(Thread& thread, uint64_t bytes, Placement placement);

 private:
  // These three return 0 if there is no room.
  Offset AllocateInSpaces(Thread& thread, uint32_t bytes, Placement placement);
  Offset AllocateWithoutCollecting(Thread& thread, uint32_t bytes, Placement placement);
  Offset AllocateWithCollections(Thread& thread, uint32_t bytes, Placement placement);
  void CollectForAllocation(Thread& thread, CollectionKind kind);
  [[noreturn]] void ThrowOutOfMemory(uint64_t bytes) const;

  const CollectorContext context_;
  const ActiveCollector& collector_;
  const HeapAccounting& accounting_;
  GcTriggerPolicy& trigger_policy_;
  CollectionWaiter& waiter_;
  Scheduler& scheduler_;
  PeriodicTrigger periodic_trigger_;
};

}  // namespace lifeline

#pragma once

#include <cstdint>

#include "lifeline/options.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/listeners.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/footprint_policy.h"
#include "runtime/heap/core/gc_trigger_policy.h"
#include "runtime/heap/core/heap_accounting.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/core/object_allocator.h"
#include "runtime/heap/core/scheduler.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/roots/pinned_objects.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/os/mutex.h"
#include "runtime/os/page_mover.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The composition root of a heap under any binding. It constructs the components, gives each the
// others that it uses, and runs the steps that all collections share. Only a binding's API includes
// this header: no component refers back to it.
class HeapCore {
 public:
  HeapCore(const Options& heap_options, CollectorFactory create_collector);
  HeapCore(const HeapCore&) = delete;
  HeapCore& operator=(const HeapCore&) = delete;

  const Options options;
  os::PageMover mover;
  Counters counters;
  Listeners listeners;
  HeapSpaces spaces;
  Host host;
  PinnedObjects pins;
  HeapSizer sizer;
  CollectionWaiter waiter;
  os::OwnedMutex collection_mutex;
  const CollectorContext context;

  ActiveCollector collector;
  HeapAccounting accounting;
  GcTriggerPolicy trigger_policy;
  FootprintPolicy footprint_policy;
  ObjectAllocator allocator;

 private:
  void RunCollection(CollectionRequest request) EXCLUDES(collection_mutex);

  uint64_t collection_count_ GUARDED_BY(collection_mutex) = 0;

 public:
  // It is last, so that its thread starts after the other components exist, and ends before them.
  Scheduler scheduler;
};

}  // namespace lifeline

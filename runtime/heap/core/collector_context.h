#pragma once

#include "lifeline/options.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/core/collection_waiter.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/roots/pinned_objects.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/os/check.h"
#include "runtime/os/mutex.h"
#include "runtime/os/page_mover.h"

namespace lifeline {

// What a collector is composed from. It is cheap to copy, and all of it outlives the collector.
struct CollectorContext {
  // In a pause: visits the binding's roots, and then the references out of the immune space.
  void VisitRoots(RootAccess access, const RootVisitor& visit) const {
    DCHECK(host.IsInPause());
    host.VisitRoots(access, visit);
    spaces.immune.VisitOutgoingReferences(visit);
  }

  const Options& options;
  Counters& counters;
  os::PageMover& mover;
  HeapSpaces& spaces;
  Host& host;
  PinnedObjects& pins;
  const HeapSizer& sizer;
  const CollectionWaiter& waiter;
  // Held during a collection, and by any thread that needs there to be none.
  os::OwnedMutex& collection_mutex;
};

}  // namespace lifeline



#include "runtime/heap/core/trim.h"

#include <malloc.h>

#include <cstdint>

#include "lifeline/statistics.h"
#include "runtime/os/clock.h"

namespace lifeline {

void TrimConcurrently(const CollectorContext& context, Collector& collector) {
  context.collection_mutex.AssertHeld();
  const uint64_t start_cpu_ns = os::GetThreadCpuNs();
  context.spaces.pool.ReleaseFreePages();
  context.spaces.marks.Trim();
  collector.Trim();
  context.counters.Add(&Statistics::gc_thread_ns, os::GetThreadCpuNs() - start_cpu_ns);
}

void TrimFully(const CollectorContext& context, Collector& collector) {
  TrimConcurrently(context, collector);
  context.host.RunInPause([&] {
    context.spaces.cards.Trim();
    context.spaces.moving.Trim();
    context.host.TrimInPause();
  });
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace lifeline

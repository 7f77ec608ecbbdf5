

#include "runtime/heap/core/heap_core.h"

#include <utility>

#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "lifeline/statistics.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/core/heap_verifier.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/clock.h"
#include "runtime/os/mover_probe.h"

namespace lifeline {

HeapCore::HeapCore(const Options& heap_options, CollectorFactory create_collector)
    : options(heap_options),
      mover(os::ParseMoverKind(options.mover)),
      counters(mover),
      spaces(options, mover),
      host({.reservation = spaces.reservation,
            .cards = spaces.cards.data(),
            .counters = counters,
            .retire_buffers = [this](Thread& thread) { collector->RetireBuffers(thread); },
            .read_barrier = [this](Thread& thread,
                                   Ref loaded) { return collector->ReadBarrier(thread, loaded); }}),
      sizer(options),
      waiter(host, counters, listeners),
      context{options, counters, mover, spaces, host, pins, sizer, waiter, collection_mutex},
      collector(context, std::move(create_collector)),
      accounting(spaces, counters, sizer, collector),
      // These only store their reference to the scheduler, which is constructed after them.
      trigger_policy(context, accounting, waiter, scheduler),
      footprint_policy(context, sizer, accounting, collector, trigger_policy, waiter, scheduler),
      allocator(context, collector, accounting, trigger_policy, waiter, scheduler),
      scheduler([this](CollectionRequest request) { RunCollection(request); }) {}

void HeapCore::RunCollection(CollectionRequest request) {
  const os::MutexLock lock(collection_mutex);
  const uint64_t start_cpu_ns = os::GetThreadCpuNs();
  const HeapAccounting::Snapshot before = accounting.TakeSnapshot();
  Cycle cycle(context, *collector, request, listeners.IsDetailRequested());
  CollectionRecord& record = cycle.record();
  record.number = ++collection_count_;
  record.start_ns = os::GetMonotonicNs();

  collector->Collect(cycle);
  if (!collector->recycles_pages()) spaces.pool.ReleaseFreePages();

  record.duration_ns = os::GetMonotonicNs() - record.start_ns;
  counters.Add(&Statistics::gc_thread_ns, os::GetThreadCpuNs() - start_cpu_ns);
  accounting.FinishCollection(cycle, before);
  trigger_policy.OnCollectionEnd(record);
  footprint_policy.OnCollectionEnd();
  if (options.verify) VerifyHeapOrExit(context, record.number);
  listeners.Notify([&](Listener& listener) { listener.OnCollection(record); });
}

}  // namespace lifeline

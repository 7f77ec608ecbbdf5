

#include "runtime/heap/core/cycle.h"

#include <thread>

#include "lifeline/statistics.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/clock.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

// Holes that add up to 1/64 of the heap limit stay allocatable after the remark pause. That is
// about what a program allocates until the sweep publishes new holes.
constexpr uint64_t kCarriedHoleBytesDivisor = 64;

}  // namespace

Cycle::Cycle(const CollectorContext& context, Collector& collector, CollectionRequest request,
             bool is_detailed)
    : context_(context),
      collector_(collector),
      is_full_compacting_(request.kind == CollectionKind::kFullCompacting),
      is_detailed_(is_detailed) {
  context.collection_mutex.AssertHeld();
  record_.cause = request.cause;
  record_.full = request.kind != CollectionKind::kAuto || collector.ShouldCollectFull();
}

void Cycle::RunConcurrently(Phase phase, const std::function<void()>& body) {
  RunPhase(phase, /*is_pause=*/false, body);
}

void Cycle::RunInPause(Phase phase, const std::function<void()>& body) {
  RunPhase(phase, /*is_pause=*/true, body);
}

void Cycle::RunPhase(Phase phase, bool is_pause, const std::function<void()>& body) {
  DCHECK(!context_.host.IsInPause());
  os::HitSyncPoint(NameOf(phase));
  const uint64_t start_ns = os::GetMonotonicNs();
  is_pause ? RunPauseBody(body) : body();
  record_.phases.push_back({phase, is_pause, start_ns, os::GetMonotonicNs() - start_ns});
}

// HeapCore measures the collector thread's CPU time, but a binding may run pauses on another
// thread.
void Cycle::RunPauseBody(const std::function<void()>& body) {
  const std::thread::id collector_thread = std::this_thread::get_id();
  const auto run_body = [&] {
    if (std::this_thread::get_id() == collector_thread) return body();
    const uint64_t start_cpu_ns = os::GetThreadCpuNs();
    body();
    context_.counters.Add(&Statistics::gc_thread_ns, os::GetThreadCpuNs() - start_cpu_ns);
  };
  context_.host.RunInPause(std::cref(run_body));
}

void Cycle::BeginBlackAllocation(bool above_live_pages) {
  DCHECK(context_.host.IsInPause() && !allocated_bytes_before_black_.has_value());
  HeapSpaces& spaces = context_.spaces;
  context_.host.ForEachSuspendedThread([&](Thread& thread) { collector_.RetireBuffers(thread); });
  const uint64_t carried_bytes =
      above_live_pages ? 0 : spaces.pool.limit() / kCarriedHoleBytesDivisor;
  spaces.moving.BeginBlackAllocation(above_live_pages, carried_bytes);
  spaces.non_moving.BeginBlackAllocation();
  spaces.large.BeginBlackAllocation();
  allocated_bytes_before_black_ = context_.counters.Get(&Statistics::tlab_bytes);
}

}  // namespace lifeline



#include "runtime/heap/core/periodic_trigger.h"

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "runtime/heap/space/bump_allocation.h"

namespace lifeline {

void PeriodicTrigger::CollectIfDue(Thread& thread) {
  if (options_.collect_every == 0) return;
  uint64_t period_start = allocated_at_period_start_;
  const uint64_t allocated = accounting_.GetAllocatedBytes();
  if (allocated < period_start + options_.collect_every) return;
  if (!allocated_at_period_start_.compare_exchange_strong(period_start, allocated)) return;
  waiter_.RunWait(thread, Cause::kBackground, [this] {
    scheduler_.WaitForCurrentCollection();
    scheduler_.TryStartCollection({});
    if (options_.deterministic) scheduler_.WaitUntilIdle();
  });
}

void PeriodicTrigger::TruncateTlab(Thread& thread) const {
  const uint64_t period = options_.collect_every;
  Tlab& tlab = thread.state().tlab;
  if (period == 0 || GetRemainingBytes(tlab) <= period) return;
  tlab.end = tlab.top + period / kObjectAlignment * kObjectAlignment;
}

}  // namespace lifeline

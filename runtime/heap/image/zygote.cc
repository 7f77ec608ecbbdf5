#include "runtime/heap/image/zygote.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "lifeline/error.h"
#include "lifeline/listener.h"
#include "lifeline/round_up.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/collector/mark_compact/mark_compact.h"
#include "runtime/heap/collector/mark_compact/planner.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/core/stopped_heap.h"
#include "runtime/heap/core/trim.h"
#include "runtime/heap/marking/concurrent_marker.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/check.h"
#include "runtime/os/mutex.h"

namespace lifeline {
namespace {

// Slides all live objects to the start of the moving space, whichever collector laid them out, and
// leaves them marked.
class ZygotePlanner : public Planner {
 public:
  ZygotePlanner(const MarkBitmap& marks, std::shared_ptr<bool> is_compact)
      : marks_(marks), is_compact_(std::move(is_compact)) {}

  Traits traits() const override { return {.full_name = "zygote collector"}; }
  RelocationPlan MakePlan(Cycle& /*cycle*/, const PageLiveness& liveness,
                          const ConcurrentMarker& /*marker*/) override {
    SlidingPlan plan = PlanFullSlide(marks_, liveness);
    plan.old_end = UINT32_MAX;
    was_already_compact_ = MovesNothing(plan.moves);
    *is_compact_ = true;
    return plan;
  }
  void OnNothingMoved(const PageLiveness& /*liveness*/) override {
    *is_compact_ = was_already_compact_;
  }

 private:
  const MarkBitmap& marks_;
  std::shared_ptr<bool> is_compact_;  // Whether the last collection left no gap.
  bool was_already_compact_ = false;
};

void RetireThreadBuffers(NativeHeap& heap) {
  DCHECK(heap.host.IsInPause());
  for (Thread& thread : heap.host.threads().suspended_threads()) {
    heap.collector->RetireBuffers(thread);
    thread.state().stores_to_sample = 1;
  }
}

// Marks the objects that other threads have allocated since the compaction. Returns the end of the
// last page in use.
Offset MarkBlackAllocations(HeapSpaces& spaces) {
  const Extent space = spaces.moving.used_range();
  Offset end =
      RoundUp(space.begin + spaces.marks.CountLiveBytes(space), spaces.reservation.page_bytes());
  for (const Extent pages : spaces.pool.FindUsedRuns({end, space.end})) {
    ForEachNewObject(spaces.reservation.base(), pages, [&](Offset object, uint32_t bytes) {
      spaces.marks.MarkObject(object, bytes);
    });
    end = pages.end;
  }
  return end;
}

}  // namespace

void GrowImmuneSpace(NativeHeap& heap, Offset end, bool is_self_contained) {
  DCHECK(heap.collection_mutex.IsHeldByCurrentThread());
  DCHECK(end % heap.spaces.page_bytes() == 0);
  RetireThreadBuffers(heap);
  heap.spaces.immune.GrowTo(end, is_self_contained);
  heap.spaces.moving.RaiseBegin(end);
  heap.collector.Recreate();
  heap.scheduler.SetMinNextKind(CollectionKind::kFull);
}

void MakeZygote(NativeHeap& heap) {
  const ScopedBlocking blocking;
  const os::MutexLock zygote_lock(heap.zygote_mutex);
  const auto is_compact = std::make_shared<bool>(false);
  {
    const StoppedHeap stopped(heap);
    if (heap.pins.HasAny()) throw UsageError("a zygote must move every object; end all Pins first");
    RetireThreadBuffers(heap);
    heap.collector.Replace(std::make_unique<MarkCompact>(
        heap.context, std::make_unique<ZygotePlanner>(heap.spaces.marks, is_compact)));
  }
  // The loop repeats only if another thread pins an object in the meantime.
  for (bool done = false; !done;) {
    heap.scheduler.CollectAndWait({Cause::kExplicit, CollectionKind::kFullCompacting});
    const StoppedHeap stopped(heap);
    done = *is_compact && !heap.pins.HasAny();
    if (done) GrowImmuneSpace(heap, MarkBlackAllocations(heap.spaces), /*is_self_contained=*/false);
  }
  const os::MutexLock collection_lock(heap.collection_mutex);
  TrimFully(heap.context, *heap.collector);
}

}  // namespace lifeline



#include "runtime/heap/core/object_allocator.h"

#include <algorithm>
#include <string>

#include "lifeline/byte_size.h"
#include "lifeline/class_layout.h"
#include "lifeline/error.h"
#include "lifeline/listener.h"
#include "lifeline/statistics.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/thread/slow_path_timer.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"

namespace lifeline {
namespace {

// Other threads may allocate all that a collection has freed before the waiting thread wakes up.
constexpr int kMaxLastResortCollections = 64;

}  // namespace

Offset ObjectAllocator::Allocate(Thread& thread, uint64_t bytes, Placement placement) {
  HeapSpaces& spaces = context_.spaces;
  if (bytes > spaces.pool.limit()) ThrowOutOfMemory(bytes);
  DCHECK(bytes >= ObjectModel::kMinObjectBytes && bytes % kObjectAlignment == 0);
  const auto size = static_cast<uint32_t>(bytes);
  periodic_trigger_.CollectIfDue(thread);
  if (placement == Placement::kMoving) {
    if (const Offset object = collector_->TryAllocate(thread, size)) return object;
  } else if (placement == Placement::kNonMoving) {
    if (const Offset object = spaces.non_moving.TryAllocate(size)) {
      context_.counters.Add(&Statistics::tlab_bytes, size);
      return object;
    }
  }
  context_.host.PollSafepoint(thread);
  trigger_policy_.OnAllocationSlowPath(thread);
  if (const Offset object = AllocateWithoutCollecting(thread, size, placement)) return object;
  if (const Offset object = AllocateWithCollections(thread, size, placement)) return object;
  ThrowOutOfMemory(bytes);
}

Offset ObjectAllocator::AllocateInSpaces(Thread& thread, uint32_t bytes, Placement placement) {
  HeapSpaces& spaces = context_.spaces;
  if (placement == Placement::kNonMoving) {
    const Offset object = spaces.non_moving.Allocate(bytes);
    if (object != 0) context_.counters.Add(&Statistics::tlab_bytes, bytes);
    return object;
  }
  if (placement == Placement::kLarge) {
    const Extent pages = spaces.large.Allocate(bytes);
    context_.counters.Add(&Statistics::tlab_bytes, pages.size());
    if (!pages.empty()) return pages.begin;
  }
  while (true) {
    if (const Offset object = collector_->TryAllocate(thread, bytes)) return object;
    const uint32_t refilled_bytes = collector_->Refill(thread, spaces.moving, bytes);
    if (refilled_bytes == 0) return 0;
    context_.counters.Add(&Statistics::tlab_bytes, refilled_bytes);
  }
}

Offset ObjectAllocator::AllocateWithoutCollecting(Thread& thread, uint32_t bytes,
                                                  Placement placement) {
  const TimeSampling sampling = {os::GetThreadCpuNs, bytes < kLargeObjectBytes ? 16U : 1U};
  const Offset object = TimeSlowPath(thread, context_.counters, sampling,
                                     [&] { return AllocateInSpaces(thread, bytes, placement); });
  periodic_trigger_.TruncateTlab(thread);
  return object;
}

void ObjectAllocator::CollectForAllocation(Thread& thread, CollectionKind kind) {
  waiter_.RunWait(thread, Cause::kAlloc, [&] {
    // Threads that run out of memory at the same time share one collection.
    if (kind == CollectionKind::kAuto && scheduler_.WaitForCurrentCollection()) return;
    scheduler_.CollectAndWait({Cause::kAlloc, kind});
  });
}

Offset ObjectAllocator::AllocateWithCollections(Thread& thread, uint32_t bytes,
                                                Placement placement) {
  // The first collection may have begun long ago, and retained much that has died since.
  using enum CollectionKind;
  for (const CollectionKind kind : {kAuto, kAuto, kFull}) {
    CollectForAllocation(thread, kind);
    if (const Offset object = AllocateWithoutCollecting(thread, bytes, placement)) return object;
  }
  const uint64_t limit = context_.spaces.pool.limit();
  for (int attempt = 0; attempt < kMaxLastResortCollections; ++attempt) {
    const uint64_t allocated_before = accounting_.GetAllocatedBytes();
    context_.host.RunClearingSoftReferences(thread,
                                            [&] { CollectForAllocation(thread, kFullCompacting); });
    // As in ART, it gives up with less than 1% free: the program would do little but collect.
    if (accounting_.retained_bytes() + limit / 100 > limit) break;
    if (const Offset object = AllocateWithoutCollecting(thread, bytes, placement)) return object;
    const bool have_others_allocated = accounting_.GetAllocatedBytes() != allocated_before;
    if (!have_others_allocated || accounting_.retained_bytes() + bytes > limit) break;
  }
  return 0;
}

// The message has ART's format.
void ObjectAllocator::ThrowOutOfMemory(uint64_t bytes) const {
  const uint64_t used = context_.spaces.pool.used_bytes();
  const uint64_t target = std::max(context_.sizer.target(), used);
  const uint64_t limit = context_.spaces.pool.limit();
  throw OutOfMemoryError("Failed to allocate a " + std::to_string(bytes) +
                         " byte allocation with " + std::to_string(target - used) +
                         " free bytes and " + FormatByteSize(SubtractSaturating(limit, used)) +
                         " until OOM, target footprint " + std::to_string(target) +
                         ", growth limit " + std::to_string(limit));
}

}  // namespace lifeline

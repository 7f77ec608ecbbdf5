#pragma once

#include "lifeline/listener.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/space/tlab_allocator.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Holds objects whose addresses must not change. It is swept in place, and all threads share one
// allocation buffer.
class NonMovingSpace {
 public:
  NonMovingSpace(const HeapReservation& reservation, PagePool& pool, MarkBitmap& marks)
      : space_(reservation.non_moving(), reservation, pool, marks) {}

  Space& space() { return space_; }

  // Allocates from the shared buffer. Returns 0 if the buffer needs a refill.
  Offset TryAllocate(uint32_t bytes) {
    const os::MutexLock lock(mutex_);
    return tlab_allocator_.TryAllocate(bytes);
  }
  // Refills the shared buffer as needed. Returns 0 if the space or the heap is full.
  Offset Allocate(uint32_t bytes) {
    const os::MutexLock lock(mutex_);
    Offset object = 0;
    while ((object = tlab_allocator_.TryAllocate(bytes)) == 0 &&
           tlab_allocator_.Refill(space_, bytes) != 0) {
    }
    return object;
  }

  // Call it in the remark pause. It needs no lock, because all mutators are suspended.
  void BeginBlackAllocation() NO_THREAD_SAFETY_ANALYSIS {
    tlab_allocator_.RetireBuffers();
    space_.BeginBlackAllocation(false);
  }

  void Sweep(CollectionRecord& record, bool poison) {
    constexpr uint32_t kMinHoleBytes = 16;
    const PageLiveness liveness = space_.ComputePageLiveness();
    record.live_bytes += liveness.live_bytes;
    space_.FreeDeadPages(liveness);
    space_.PublishHoles(
        liveness.FindRuns([&](size_t i) { return liveness.pages[i].live_bytes != 0; }),
        kMinHoleBytes, poison);
  }

 private:
  Space space_;
  os::Mutex mutex_;  // Acquired before the mutex of `space_`.
  Tlab tlab_;        // Accessed only through `tlab_allocator_`.
  TlabAllocator tlab_allocator_ GUARDED_BY(mutex_){tlab_};
};

}  // namespace lifeline

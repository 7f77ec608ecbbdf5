#pragma once

// Exclusive access to a heap of the native binding.

#include <mutex>

#include "runtime/heap/core/heap_core.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/heap/thread/thread_list.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Holds the process-wide lock that a thread takes before it stops any heap. Only one thread stops
// heaps at a time, so the heaps need no lock order. The lock is recursive.
class SuspendAllLock {
 public:
  SuspendAllLock();

 private:
  std::unique_lock<os::OwnedMutex> lock_;
};

// For the lifetime of this object, no collection runs and every other mutator is suspended. The
// caller may go on using its other heaps.
class StoppedHeap {
 public:
  explicit StoppedHeap(HeapCore& heap);

 private:
  ScopedBlocking blocking_;
  SuspendAllLock suspend_all_lock_;
  std::lock_guard<os::OwnedMutex> collection_lock_;
  ThreadList::ScopedSuspendAll pause_;
};

}  // namespace lifeline



#include "runtime/heap/core/stopped_heap.h"

namespace lifeline {
namespace {

os::OwnedMutex suspend_all_mutex;

}  // namespace

SuspendAllLock::SuspendAllLock() {
  if (!suspend_all_mutex.IsHeldByCurrentThread()) lock_ = std::unique_lock(suspend_all_mutex);
}

StoppedHeap::StoppedHeap(HeapCore& heap)
    : collection_lock_(heap.collection_mutex), pause_(heap.host.threads()) {
  blocking_.ResumeOtherHeaps(heap.host.threads());
}

}  // namespace lifeline



#include "runtime/heap/core/fork_support.h"

#include <pthread.h>

#include <list>
#include <mutex>
#include <vector>

#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/stopped_heap.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/fork.h"
#include "runtime/os/pages.h"

namespace lifeline {
namespace {

std::mutex heap_list_mutex;

// The list is never destroyed, because a heap may be a static object too.
std::vector<HeapCore*>& GetHeapList() {
  static auto& heaps = *new std::vector<HeapCore*>;
  return heaps;
}

// What the forking thread holds from before the fork until after it, in the order of acquisition.
struct ForkLocks {
  ScopedBlocking blocking;
  SuspendAllLock suspend_all_lock;
  std::lock_guard<std::mutex> heap_list_lock{heap_list_mutex};
  std::list<StoppedHeap> stopped_heaps;
};

// Guarded by `heap_list_mutex`, which it holds itself.
ForkLocks* fork_locks = nullptr;

void PrepareFork() {
  auto* const locks = new ForkLocks;
  fork_locks = locks;
  for (HeapCore* heap : GetHeapList()) {
    // A thread that forks inside Mutator::Inspect, for example to dump the heap, has stopped it.
    if (heap->collection_mutex.IsHeldByCurrentThread()) continue;
    locks->stopped_heaps.emplace_back(*heap);
    // The kernel may have refused this call when the last os::ForkGuard ended.
    const HeapReservation& reservation = heap->spaces.reservation;
    os::SetInherited(reservation.GetBytes(reservation.moving()), true);
  }
  os::ForkSafeMutex::LockAll();
}

void ResumeParent() {
  os::ForkSafeMutex::UnlockAll();
  delete fork_locks;
}

// It starts no thread and opens no descriptor: most children only call exec, and some must stay
// single-threaded.
void ResumeChild() {
  os::ForkSafeMutex::UnlockAllInChild();
  ForgetOtherThreads();
  for (HeapCore* heap : GetHeapList()) {
    heap->mover.CloseDescriptor();
    DetachOtherThreads(heap->host.threads());
    heap->waiter.ResetInChild();
  }
  delete fork_locks;
}

}  // namespace

ForkSupport::ForkSupport(HeapCore& heap) : heap_(heap) {
  [[maybe_unused]] static const int result = pthread_atfork(PrepareFork, ResumeParent, ResumeChild);
  const ScopedBlocking blocking;
  const std::lock_guard lock(heap_list_mutex);
  GetHeapList().push_back(&heap);
}

ForkSupport::~ForkSupport() {
  const ScopedBlocking blocking;
  const std::lock_guard lock(heap_list_mutex);
  std::erase(GetHeapList(), &heap_);
}

}  // namespace lifeline

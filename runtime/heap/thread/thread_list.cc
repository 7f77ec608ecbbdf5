

#include "runtime/heap/thread/thread_list.h"

#include <algorithm>

#include "runtime/os/futex.h"
#include "runtime/os/sync_point.h"

namespace lifeline {

// The mutex is held from the constructor to the destructor.
ThreadList::ScopedSuspendAll::ScopedSuspendAll(ThreadList& list) NO_THREAD_SAFETY_ANALYSIS
    : list_(list) {
  list_.mutex_.lock();
  for (const AttachedThread& thread : list_.threads_) {
    thread.state().status |= AttachedThread::kSuspendRequested;
  }
  os::HitSyncPoint("suspension requested");
  for (const AttachedThread& thread : list_.threads_) {
    os::SpinThenWaitUntil(thread.state().status,
                          [](uint32_t status) { return (status & AttachedThread::kNative) != 0; });
  }
  list_.are_all_suspended_ = true;
}

ThreadList::ScopedSuspendAll::~ScopedSuspendAll() NO_THREAD_SAFETY_ANALYSIS {
  list_.are_all_suspended_ = false;
  for (const AttachedThread& thread : list_.threads_) {
    os::ClearAndWake(thread.state().status, AttachedThread::kSuspendRequested);
    os::HitSyncPoint("thread resumed");
  }
  list_.mutex_.unlock();
}

void ThreadList::Add(AttachedThread& thread) {
  DCHECK(!thread.IsRunning());
  const os::MutexLock lock(mutex_);
  threads_.push_back(thread);
}

void ThreadList::Remove(AttachedThread& thread) {
  DCHECK(!thread.IsRunning());
  const os::MutexLock lock(mutex_);
  threads_.erase(threads_.iterator_to(thread));
}

uint32_t ThreadList::CountRunningThreads() {
  const os::MutexLock lock(mutex_);
  return std::ranges::count_if(threads_, &AttachedThread::IsRunning);
}

void ThreadList::RunHandshake(const ThreadVisitor& action) {
  constexpr uint32_t kRequested = AttachedThread::kHandshakeRequested;
  const os::MutexLock lock(mutex_);
  handshake_action_ = &action;
  for (AttachedThread& thread : threads_) {
    // A native thread cannot start running while the bit is set.
    if ((thread.state().status.fetch_or(kRequested) & AttachedThread::kNative) != 0) {
      os::HitSyncPoint("handshake for a native thread");
      action(thread);
      os::ClearAndWake(thread.state().status, kRequested);
    }
  }
  for (const AttachedThread& thread : threads_) {
    os::SpinThenWaitUntil(thread.state().status,
                          [](uint32_t status) { return (status & kRequested) == 0; });
  }
}

}  // namespace lifeline

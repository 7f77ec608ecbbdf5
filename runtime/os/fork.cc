#include "runtime/os/fork.h"

#include <sched.h>

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <utility>

namespace lifeline::os {
namespace {

Mutex list_mutex;

// The list is never destroyed, because a heap may be a static object too.
boost::intrusive::list<ForkSafeMutex>& GetAllMutexes() REQUIRES(list_mutex) {
  static auto& mutexes = *new boost::intrusive::list<ForkSafeMutex>;
  return mutexes;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex(std::function<void()> on_fork_child)
    : on_fork_child_(std::move(on_fork_child)) {
  const MutexLock lock(list_mutex);
  GetAllMutexes().push_back(*this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const MutexLock lock(list_mutex);
  GetAllMutexes().erase(GetAllMutexes().iterator_to(*this));
}

// Each attempt locks all the mutexes or releases them all, so they need no lock order.
void ForkSafeMutex::LockAll() {
  const auto try_acquire = [](ForkSafeMutex& mutex) NO_THREAD_SAFETY_ANALYSIS {
    return mutex.IsHeldByCurrentThread() || (mutex.locked_for_fork_ = mutex.try_lock());
  };
  for (list_mutex.lock(); !std::all_of(GetAllMutexes().begin(), GetAllMutexes().end(), try_acquire);
       list_mutex.lock()) {
    UnlockAll();
    sched_yield();
  }
}

void ForkSafeMutex::UnlockAll() {
  for (ForkSafeMutex& mutex : GetAllMutexes()) {
    if (std::exchange(mutex.locked_for_fork_, false)) mutex.unlock();
  }
  list_mutex.unlock();
}

void ForkSafeMutex::UnlockAllInChild() {
  UnlockAll();
  for (const ForkSafeMutex& mutex : GetAllMutexes()) {
    if (mutex.on_fork_child_) mutex.on_fork_child_();
  }
}

}  // namespace lifeline::os

#include "runtime/heap/roots/monitor.h"

#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/check.h"
#include "runtime/os/deadline.h"

namespace lifeline {

bool Monitor::TryEnter(uint32_t owner_id) {
  DCHECK(owner_id != 0);
  if (IsHeldBy(owner_id)) {
    ++entry_count_;
    return true;
  }
  const os::MutexLock lock(mutex_);
  if (owner_ != 0) return false;
  owner_ = owner_id;
  entry_count_ = 1;
  return true;
}

void Monitor::WaitAndAcquire(os::MutexLock<os::ForkSafeMutex>& lock, uint32_t owner_id,
                             uint64_t entry_count) {
  released_.wait(lock, [this] { return owner_ == 0; });
  owner_ = owner_id;
  entry_count_ = entry_count;
}

void Monitor::Enter(MutatorBase& mutator, uint32_t owner_id) {
  if (TryEnter(owner_id)) return;
  const ScopedBlocking blocking(GetAttachedThread(mutator));
  os::MutexLock lock(mutex_);
  WaitAndAcquire(lock, owner_id, 1);
}

uint32_t Monitor::GetOrSetHash(uint32_t new_hash) {
  uint32_t hash = hash_;
  return hash == 0 && hash_.compare_exchange_strong(hash, new_hash) ? new_hash : hash;
}

void Monitor::Exit() {
  DCHECK(owner_ != 0 && entry_count_ != 0);
  if (--entry_count_ != 0) return;
  const os::MutexLock lock(mutex_);
  owner_ = 0;
  released_.notify_one();
}

bool Monitor::Wait(MutatorBase& mutator, std::chrono::nanoseconds timeout) {
  DCHECK(owner_ != 0);
  const uint64_t entry_count = entry_count_;
  Waiter waiter;
  const ScopedBlocking blocking(GetAttachedThread(mutator));
  os::MutexLock lock(mutex_);
  waiters_.push_back(waiter);
  const uint32_t owner_id = owner_.exchange(0);
  released_.notify_one();
  const bool notified = waiter.notified_condition.wait_until(lock, os::ComputeDeadline(timeout),
                                                             [&] { return !waiter.is_linked(); });
  if (!notified) waiters_.erase(waiters_.iterator_to(waiter));
  WaitAndAcquire(lock, owner_id, entry_count);
  return notified;
}

void Monitor::Notify(bool notify_all) {
  DCHECK(owner_ != 0);
  const os::MutexLock lock(mutex_);
  for (bool should_notify = true; should_notify && !waiters_.empty(); should_notify = notify_all) {
    waiters_.front().notified_condition.notify_one();
    waiters_.pop_front();
  }
}

}  // namespace lifeline

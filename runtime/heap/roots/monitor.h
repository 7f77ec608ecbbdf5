#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>

#include "lifeline/mutator.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// An inflated lock. It is the client of a weak table entry whose index is in the object's lock
// word, so it is freed with its object. `owner_id` is the calling thread's lock owner id, which is
// never 0. No thread reaches a safepoint while it holds `mutex_`, so a running thread may block on
// it.
class Monitor final : public WeakClient {
 public:
  // Takes over the state of a lock word. `owner` is 0 if it was unlocked, and `hash` if it had
  // none.
  Monitor(uint32_t owner, uint64_t entry_count, uint32_t hash)
      : owner_(owner), entry_count_(entry_count), hash_(hash) {}

  bool IsHeldBy(uint32_t owner_id) const { return owner_ == owner_id; }
  bool TryEnter(uint32_t owner_id);
  void Enter(MutatorBase& mutator, uint32_t owner_id);
  // Returns the identity hash, after setting it to `new_hash` if the object has none.
  uint32_t GetOrSetHash(uint32_t new_hash);

  // Only the owner may call the next three.
  void Exit();
  bool Wait(MutatorBase& mutator, std::chrono::nanoseconds timeout);
  void Notify(bool notify_all);

 private:
  struct Waiter : boost::intrusive::list_base_hook<> {
    std::condition_variable_any notified_condition;
  };

  void WaitAndAcquire(os::MutexLock<os::ForkSafeMutex>& lock, uint32_t owner_id,
                      uint64_t entry_count) REQUIRES(mutex_);

  std::condition_variable_any released_;
  std::atomic<uint32_t> owner_;
  uint64_t entry_count_;  // Only the owner accesses it.
  std::atomic<uint32_t> hash_;
  boost::intrusive::list<Waiter> waiters_ GUARDED_BY(mutex_);
  // The child of a fork has no waiters, and a notification must not go to a thread that it lacks.
  os::ForkSafeMutex mutex_{[this] {
    std::construct_at(&released_);
    std::construct_at(&waiters_);
  }};
};

}  // namespace lifeline

#pragma once

// Mutexes and a scoped lock that Clang's thread-safety analysis understands. Those of libstdc++
// have no annotations.

#include <pthread.h>

#include <atomic>
#include <mutex>

#include "runtime/os/check.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline::os {

class CAPABILITY("mutex") Mutex {
 public:
  void lock() ACQUIRE() { mutex_.lock(); }
  bool try_lock() TRY_ACQUIRE(true) { return mutex_.try_lock(); }
  void unlock() RELEASE() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

// A mutex that records the thread that holds it.
class CAPABILITY("mutex") OwnedMutex {
 public:
  void lock() ACQUIRE() {
    mutex_.lock();
    owner_ = pthread_self();
  }
  bool try_lock() TRY_ACQUIRE(true) {
    if (!mutex_.try_lock()) return false;
    owner_ = pthread_self();
    return true;
  }
  void unlock() RELEASE() {
    owner_ = pthread_t{};
    mutex_.unlock();
  }
  bool IsHeldByCurrentThread() const { return pthread_equal(owner_, pthread_self()) != 0; }
  // For code that the analysis cannot follow, such as the body of a lambda.
  void AssertHeld() const ASSERT_CAPABILITY(this) { DCHECK(IsHeldByCurrentThread()); }

 private:
  std::mutex mutex_;
  std::atomic<pthread_t> owner_{};
};

// Holds a mutex for a scope. It can be released early, and passed to std::condition_variable_any.
template <typename MutexType>
class SCOPED_CAPABILITY MutexLock {
 public:
  explicit MutexLock(MutexType& mutex) ACQUIRE(mutex) : lock_(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() RELEASE() = default;

  void lock() ACQUIRE() { lock_.lock(); }
  void unlock() RELEASE() { lock_.unlock(); }

 private:
  std::unique_lock<MutexType> lock_;
};

}  // namespace lifeline::os

#pragma once

// Each object's reentrant lock, wait set and identity hash, with Java's semantics. All are
// preserved when the object moves. Every call may be a safepoint, and throws UsageError if `object`
// is null.

#include <chrono>
#include <cstdint>

#include "lifeline/error.h"
#include "lifeline/mutator.h"

namespace lifeline {

// The calling thread does not hold the lock that the call needs.
class IllegalMonitorStateError : public UsageError {
 public:
  using UsageError::UsageError;
};

// Returns a value from 1 to 2^28 - 1, which is constant for the object's lifetime.
uint32_t IdentityHash(MutatorBase& mutator, Handle object);

// A thread that blocks in MonitorEnter does not delay collections.
void MonitorEnter(MutatorBase& mutator, Handle object);
bool MonitorTryEnter(MutatorBase& mutator, Handle object);
void MonitorExit(MutatorBase& mutator, Handle object);
bool HoldsLock(MutatorBase& mutator, Handle object);

// Releases the lock completely, waits for a notification or until `timeout` has elapsed, and
// reacquires the lock with the same entry count. Returns whether the thread was notified. There are
// no spurious wake-ups.
bool MonitorWait(MutatorBase& mutator, Handle object,
                 std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
// Wakes the thread that has waited longest.
void MonitorNotify(MutatorBase& mutator, Handle object);
void MonitorNotifyAll(MutatorBase& mutator, Handle object);

// Holds an object's lock for a scope, as a synchronized block does.
class Synchronized {
 public:
  template <Operand Object>
  Synchronized(MutatorBase& mutator, Object&& object)
      : mutator_(mutator), scope_(mutator), object_(scope_.Hold(std::forward<Object>(object))) {
    MonitorEnter(mutator_, object_);
  }
  Synchronized(const Synchronized&) = delete;
  Synchronized& operator=(const Synchronized&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only a thread that does not hold the lock throws.
  ~Synchronized() { MonitorExit(mutator_, object_); }

 private:
  MutatorBase& mutator_;
  HandleScope scope_;
  Handle object_;
};

}  // namespace lifeline

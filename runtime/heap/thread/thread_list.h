#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <utility>

#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/thread/attached_thread.h"
#include "runtime/os/check.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The threads that are attached to one heap of the native binding, with pauses and handshakes over
// them. Every caller is native or not attached: a running thread that waited for the list's mutex
// would deadlock with a pause that waits for that thread.
class ThreadList {
 public:
  // Every mutator is suspended for the lifetime of this object.
  class ScopedSuspendAll {
   public:
    explicit ScopedSuspendAll(ThreadList& list);
    ScopedSuspendAll(const ScopedSuspendAll&) = delete;
    ScopedSuspendAll& operator=(const ScopedSuspendAll&) = delete;
    ~ScopedSuspendAll();

   private:
    ThreadList& list_;
  };

  explicit ThreadList(HostEnvironment environment) : environment_(std::move(environment)) {}

  const HostEnvironment& environment() const { return environment_; }
  // Returns 1 at the first call, 2 at the second, and so on.
  uint32_t TakeThreadNumber() { return ++last_thread_number_; }

  void Add(AttachedThread& thread) EXCLUDES(mutex_);
  void Remove(AttachedThread& thread) EXCLUDES(mutex_);
  uint32_t CountRunningThreads() EXCLUDES(mutex_);

  // Has each running thread call `action` at its next safepoint, calls it on behalf of the native
  // ones, and waits for all. What a thread stored before is then visible. The calls may overlap.
  void RunHandshake(const ThreadVisitor& action) EXCLUDES(mutex_);
  // For a thread whose kHandshakeRequested bit is set, which publishes the action.
  const ThreadVisitor& handshake_action() const { return *handshake_action_; }

  bool AreAllSuspended() const { return are_all_suspended_; }
  // The ScopedSuspendAll holds the mutex, which the analysis cannot see from here.
  boost::intrusive::list<AttachedThread>& suspended_threads() NO_THREAD_SAFETY_ANALYSIS {
    DCHECK(AreAllSuspended());
    return threads_;
  }
  // For the child of a fork, which has one thread and so needs neither the mutex nor a pause.
  boost::intrusive::list<AttachedThread>& threads_in_child() NO_THREAD_SAFETY_ANALYSIS {
    return threads_;
  }

 private:
  const HostEnvironment environment_;
  std::atomic<uint32_t> last_thread_number_ = 0;
  os::Mutex mutex_;
  boost::intrusive::list<AttachedThread> threads_ GUARDED_BY(mutex_);
  const ThreadVisitor* handshake_action_ = nullptr;
  std::atomic<bool> are_all_suspended_ = false;
};

}  // namespace lifeline

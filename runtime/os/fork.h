#pragma once

// A mutex that fork() cannot leave locked by a thread that does not exist in the child.

#include <pthread.h>

#include <atomic>
#include <boost/intrusive/list_hook.hpp>
#include <functional>
#include <mutex>

#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline::os {

// The forking thread holds every ForkSafeMutex across fork(). It locks them after all mutators are
// suspended, so no thread may hold one across a safepoint.
class CAPABILITY("mutex") ForkSafeMutex : public OwnedMutex,
                                          public boost::intrusive::list_base_hook<> {
 public:
  // `on_fork_child` runs in the child, and resets the guarded state of the threads that are gone.
  explicit ForkSafeMutex(std::function<void()> on_fork_child = {});
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  // The handlers for pthread_atfork: before the fork, in the parent and in the child. The analysis
  // cannot follow a set of mutexes that is only known at run time.
  static void LockAll() NO_THREAD_SAFETY_ANALYSIS;
  static void UnlockAll() NO_THREAD_SAFETY_ANALYSIS;
  static void UnlockAllInChild() NO_THREAD_SAFETY_ANALYSIS;

 private:
  std::function<void()> on_fork_child_;
  bool locked_for_fork_ = false;
};

}  // namespace lifeline::os

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "lifeline/listener.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/listeners.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// Blocks mutators that wait for a collection, and accounts for their stall. Thread-safe.
class CollectionWaiter {
 public:
  CollectionWaiter(Host& host, Counters& counters, Listeners& listeners)
      : host_(host), counters_(counters), listeners_(listeners) {}

  // Calls `wait`, which blocks until a collection has ended. The caller is running as `thread`.
  void RunWait(Thread& thread, Cause cause, const std::function<void()>& wait);
  // The same for any caller. The time counts as a stall only if the caller is a running mutator.
  void RunWait(Cause cause, const std::function<void()>& wait);

  bool HasWaitingThreads() const { return waiting_thread_count_ != 0; }
  // The waiting threads do not exist in the child of a fork.
  void ResetInChild() { waiting_thread_count_ = 0; }

 private:
  Host& host_;
  Counters& counters_;
  Listeners& listeners_;
  std::atomic<uint32_t> waiting_thread_count_ = 0;
};

}  // namespace lifeline

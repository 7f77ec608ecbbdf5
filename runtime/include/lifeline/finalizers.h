#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "lifeline/heap.h"

namespace lifeline {

// An action that runs at most once: when its object has been freed, or when Clean is called.
class Cleanable {
 public:
  struct State;

  explicit Cleanable(std::shared_ptr<State> state) : state_(std::move(state)) {}
  // Runs the action on the calling thread, unless it has been started already.
  void Clean() const;

 private:
  std::shared_ptr<State> state_;
};

struct FinalizerOptions {
  // The maximum run time of one finalizer or cleaner.
  std::chrono::nanoseconds timeout = std::chrono::seconds(10);
  // Called on the watchdog thread, once for each finalizer or cleaner that exceeds `timeout`. As on
  // Android, the default prints the message and aborts, because the objects that are queued behind
  // a blocked finalizer would never be freed.
  std::function<void(const std::string& message)> on_timeout = {};
  // Called on the daemon thread for an uncaught exception. The default prints the message.
  std::function<void(const std::string& message)> on_exception = {};
};

// The thread that runs finalizers and cleaners, one at a time, and its watchdog. Thread-safe. It
// must not outlive its heap. In the child of a fork, both threads restart on demand.
class FinalizerDaemon {
 public:
  using Finalizer = std::function<void(Mutator<>& mutator, Handle object)>;
  struct State;

  explicit FinalizerDaemon(Heap& heap, FinalizerOptions options = {});
  FinalizerDaemon(const FinalizerDaemon&) = delete;
  FinalizerDaemon& operator=(const FinalizerDaemon&) = delete;
  // Finalizers and cleaners that have not started never run.
  ~FinalizerDaemon();

  // Calls `finalizer` once, after `object` has become unreachable. Until then the object and
  // everything that it refers to are retained, and the finalizer may resurrect it. It is a
  // safepoint.
  template <Operand Object>
  void RegisterFinalizer(MutatorBase& mutator, Object&& object, Finalizer finalizer) {
    AddFinalizer(mutator, RefOf(std::forward<Object>(object)), std::move(finalizer));
  }
  // Calls `action` after `object` has been freed. The action may block, and must not use the heap.
  // This call is a safepoint.
  template <Operand Object>
  Cleanable RegisterCleaner(MutatorBase& mutator, Object&& object, std::function<void()> action) {
    return AddCleaner(mutator, RefOf(std::forward<Object>(object)), std::move(action));
  }

  // Waits until the finalizers and cleaners that are pending have run, or the daemon is stopped.
  void RunFinalization(MutatorBase& mutator);

  // Stop and restart both threads. Finalizers and cleaners stay queued in between. Both calls are
  // safepoints, as are the constructor and the destructor.
  void Stop();
  void Start();

 private:
  void AddFinalizer(MutatorBase& mutator, Ref object, Finalizer finalizer);
  Cleanable AddCleaner(MutatorBase& mutator, Ref object, std::function<void()> action);

  std::shared_ptr<State> state_;
};

}  // namespace lifeline

#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>

namespace lifeline::os {

// One of the heap's own threads. The program's asynchronous signals are never delivered to it.
class DaemonThread {
 public:
  // Linux often starts a thread on its parent's core, and takes milliseconds to migrate it.
  // kAnother excludes that core, and requires that the caller may run on at least two.
  enum class Core : uint8_t { kAny, kAnother };

  DaemonThread() = default;
  DaemonThread(const DaemonThread&) = delete;
  DaemonThread& operator=(const DaemonThread&) = delete;
  ~DaemonThread() { Join(); }

  // `name` has at most 15 characters. Throws Error if the thread cannot be created.
  void Start(const char* name, std::function<void()> body, Core core = Core::kAny);
  bool started() const { return started_; }
  // Does nothing unless the thread has been started.
  void Join();
  // Call this in the child of a fork, where the thread does not exist. It can then be started
  // again.
  void Forget() { started_ = false; }

 private:
  pthread_t thread_{};
  bool started_ = false;
};

}  // namespace lifeline::os

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/os/mapping.h"

namespace lifeline::os {

// Routes the SIGBUS of a missing page in `range` to `on_fault(address)`, which runs in the signal
// handler and must be async-signal-safe. Every other SIGBUS goes to the previous handler.
class FaultHandler {
 public:
  // Throws Error if the process already has the maximum number of ranges.
  FaultHandler(Bytes range, std::function<void(std::byte*)> on_fault);
  FaultHandler(const FaultHandler&) = delete;
  FaultHandler& operator=(const FaultHandler&) = delete;
  ~FaultHandler();

  // Makes ours the process's SIGBUS handler, in front of any that the program has installed since
  // the last call. Call it in a pause.
  static void Install();
  // Unblocks SIGBUS. If it were blocked, the thread's first fault would kill the process.
  static void UnblockOnThisThread();
  // Unblocks SIGBUS once after each Install, in case the calling thread has blocked it since.
  // `seen_install_count` is this function's state for the thread, and starts at 0. The caller
  // stores it, because access to a thread-local variable is a function call in a shared library.
  static void KeepUnblocked(uint32_t& seen_install_count);

 private:
  size_t range_index_;
  std::function<void(std::byte*)> on_fault_;
};

// Excludes `pages` from child processes while live pages are missing, because a child would read
// those as zeros. fork() waits until no guard exists, but _Fork() and clone() cannot be made to
// wait: their child crashes when it touches the pages.
class ForkGuard {
 public:
  explicit ForkGuard(Bytes pages);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

 private:
  Bytes pages_;
};

}  // namespace lifeline::os

#pragma once

#include "runtime/heap/core/heap_core.h"

namespace lifeline {

// Makes fork() safe for a heap of the native binding, for the lifetime of this object. The forking
// thread waits for the running collection, whose missing pages a child would read as zeros, and
// suspends the other mutators. So the child gets a consistent heap, which its one thread may use.
class ForkSupport {
 public:
  explicit ForkSupport(HeapCore& heap);
  ForkSupport(const ForkSupport&) = delete;
  ForkSupport& operator=(const ForkSupport&) = delete;
  ~ForkSupport();

 private:
  HeapCore& heap_;
};

}  // namespace lifeline

#pragma once

// Lets the library and its tests reach the private members of the public classes.

#include "lifeline/heap.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/thread/attached_thread.h"

namespace lifeline {

class GlobalRoots;
class NativeHeap;

struct detail::Access {
  static NativeHeap& GetHeap(const Heap& heap) { return *heap.native_heap_; }
  static NativeHeap& GetHeap(const MutatorBase& mutator) { return *mutator.heap_; }
  static AttachedThread& GetThread(const MutatorBase& mutator) { return *mutator.thread_; }
  static Global CreateGlobal(GlobalRoots& roots, Ref value) { return {roots, value}; }
};

inline NativeHeap& GetNativeHeap(const Heap& heap) { return detail::Access::GetHeap(heap); }
inline NativeHeap& GetNativeHeap(const MutatorBase& mutator) {
  return detail::Access::GetHeap(mutator);
}
inline AttachedThread& GetAttachedThread(const MutatorBase& mutator) {
  return detail::Access::GetThread(mutator);
}

}  // namespace lifeline

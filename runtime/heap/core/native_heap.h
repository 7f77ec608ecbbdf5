#pragma once

#include "lifeline/statistics.h"
#include "runtime/heap/core/fork_support.h"
#include "runtime/heap/core/heap_core.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// What a Heap of the C++ API owns: the core, and what only the native binding needs.
class NativeHeap : public HeapCore {
 public:
  using HeapCore::HeapCore;
  // A static heap is destroyed by a thread that may be attached, and that a pause would wait for.
  ~NativeHeap() { DetachCurrentThread(host.threads()); }

  // Serializes calls of MakeZygote.
  os::Mutex zygote_mutex;

  os::ForkSafeMutex baseline_mutex;
  // The counters' totals at the last call of Heap::ResetStatistics.
  Statistics baseline GUARDED_BY(baseline_mutex);

 private:
  ForkSupport fork_support_{*this};
};

}  // namespace lifeline

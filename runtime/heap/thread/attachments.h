#pragma once

// The process-wide record of which operating system thread is attached to which heap. A heap is
// identified by its ThreadList.
//
// A thread that waits in one heap is native in all of its heaps. Otherwise two threads could each
// hold up the pause that the other waits for. So a safepoint in one heap is one in every heap.

#include <utility>
#include <vector>

#include "runtime/heap/thread/attached_thread.h"
#include "runtime/heap/thread/thread_list.h"

namespace lifeline {

// Attaches the calling thread as `thread`, and leaves it running. Throws UsageError if it is
// running in that heap already: the two attachments would deadlock at the next pause.
void AttachThread(AttachedThread& thread);
// Does nothing if `thread` is detached already, as it is after thread exit or the heap's
// destruction.
void DetachThread(AttachedThread& thread);
void DetachCurrentThread(const ThreadList& list);

// For the child of a fork: call the first once, and the second for each heap.
void ForgetOtherThreads();
void DetachOtherThreads(ThreadList& list);

// Returns the calling thread's attachment to `list`, or null if it has none or is native.
AttachedThread* FindRunningThread(const ThreadList& list);

// Makes the calling thread leave the native state in all of these attachments.
void LeaveNativeInAll(std::vector<AttachedThread*> threads);
void PollEveryHeap();

// Lets the calling thread block without holding up any heap's pauses. It is a safepoint. The thread
// need not be attached.
class ScopedBlocking {
 public:
  ScopedBlocking();
  // A faster form, for a caller that is running as `thread`.
  explicit ScopedBlocking(AttachedThread& thread);
  ScopedBlocking(const ScopedBlocking&) = delete;
  ScopedBlocking& operator=(const ScopedBlocking&) = delete;
  ~ScopedBlocking() { LeaveNativeInAll(std::move(threads_)); }

  // Ends the scope early in every heap but that of `list`.
  void ResumeOtherHeaps(const ThreadList& list);

 private:
  std::vector<AttachedThread*> threads_;
};

}  // namespace lifeline



#include "runtime/heap/thread/attachments.h"

#include <pthread.h>

#include <algorithm>
#include <functional>

#include "lifeline/error.h"
#include "runtime/os/check.h"
#include "runtime/os/fault_handler.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {
namespace {

struct Attachment {
  pthread_t owner;
  AttachedThread* thread;

  bool IsOfCurrentThread() const { return pthread_equal(owner, pthread_self()) != 0; }
};

void OnThreadExit(void* unused);

struct AttachmentRegistry {
  // Unlike the destructor of a thread_local, that of a key is not run by exit(), whose handlers may
  // still use the main thread's Mutator.
  AttachmentRegistry() { pthread_key_create(&exit_key, OnThreadExit); }

  pthread_key_t exit_key{};
  os::ForkSafeMutex mutex;
  std::vector<Attachment> attachments GUARDED_BY(mutex);
};

// The registry is never destroyed, because a heap may be a static object too.
AttachmentRegistry& GetRegistry() {
  static auto& registry = *new AttachmentRegistry;
  return registry;
}

// Returns the calling thread's attachments to `list`, or to all heaps if `list` is null.
std::vector<AttachedThread*> FindOwnAttachments(const ThreadList* list) {
  std::vector<AttachedThread*> threads;
  AttachmentRegistry& registry = GetRegistry();
  const os::MutexLock lock(registry.mutex);
  for (const Attachment& attachment : registry.attachments) {
    if (attachment.IsOfCurrentThread() && (list == nullptr || &attachment.thread->list() == list)) {
      threads.push_back(attachment.thread);
    }
  }
  return threads;
}

// Returns the attachments that were running.
std::vector<AttachedThread*> EnterNativeInEveryHeap() {
  std::vector<AttachedThread*> running = FindOwnAttachments(nullptr);
  std::erase_if(running, std::not_fn(&AttachedThread::IsRunning));
  for (AttachedThread* thread : running) thread->EnterNative();
  return running;
}

// Detaches the innermost attachment first, since only that one can be running.
void DetachOwnAttachments(const ThreadList* list) {
  std::vector<AttachedThread*> threads = FindOwnAttachments(list);
  for (; !threads.empty(); threads.pop_back()) DetachThread(*threads.back());
}

void OnThreadExit(void* /*unused*/) { DetachOwnAttachments(nullptr); }

void RegisterAttachment(AttachedThread& thread) {
  AttachmentRegistry& registry = GetRegistry();
  pthread_setspecific(registry.exit_key, &registry);
  const os::MutexLock lock(registry.mutex);
  registry.attachments.push_back({pthread_self(), &thread});
}

// Returns false if `thread` was not registered.
bool UnregisterAttachment(const AttachedThread& thread) {
  AttachmentRegistry& registry = GetRegistry();
  const os::MutexLock lock(registry.mutex);
  return std::erase_if(registry.attachments,
                       [&](Attachment attachment) { return attachment.thread == &thread; }) != 0;
}

}  // namespace

void AttachThread(AttachedThread& thread) {
  if (FindRunningThread(thread.list()) != nullptr) {
    throw UsageError(
        "this thread is attached to that heap already; use its Mutator, or attach again only "
        "inside a NativeRegion");
  }
  os::FaultHandler::UnblockOnThisThread();
  for (AttachedThread* other : FindOwnAttachments(nullptr)) {
    if (&other->list() == &thread.list()) continue;
    other->set_has_other_heaps();
    thread.set_has_other_heaps();
  }
  const ScopedBlocking blocking;
  thread.list().Add(thread);
  RegisterAttachment(thread);
  thread.LeaveNative();
}

void DetachThread(AttachedThread& thread) {
  if (!UnregisterAttachment(thread)) return;
  // The thread must be running here, so that no pause retires its buffers at the same time.
  if (!thread.IsRunning()) thread.LeaveNative();
  thread.list().environment().retire_buffers(thread);
  thread.EnterNative();
  const ScopedBlocking blocking;
  thread.list().Remove(thread);
}

void DetachCurrentThread(const ThreadList& list) { DetachOwnAttachments(&list); }

void ForgetOtherThreads() {
  AttachmentRegistry& registry = GetRegistry();
  const os::MutexLock lock(registry.mutex);
  std::erase_if(registry.attachments, std::not_fn(&Attachment::IsOfCurrentThread));
}

void DetachOtherThreads(ThreadList& list) {
  const std::vector<AttachedThread*> own = FindOwnAttachments(&list);
  list.threads_in_child().remove_if([&](const AttachedThread& thread) {
    if (std::ranges::find(own, &thread) != own.end()) return false;
    list.environment().retire_buffers(const_cast<AttachedThread&>(thread));
    return true;
  });
}

AttachedThread* FindRunningThread(const ThreadList& list) {
  const std::vector<AttachedThread*> threads = FindOwnAttachments(&list);
  const auto running = std::ranges::find_if(threads, &AttachedThread::IsRunning);
  return running == threads.end() ? nullptr : *running;
}

void LeaveNativeInAll(std::vector<AttachedThread*> threads) {
  while (!threads.empty()) {
    AttachedThread& next = *threads.back();
    if (next.TryLeaveNative()) {
      threads.pop_back();
      continue;
    }
    // Before it waits for this heap, the thread becomes native again in those that it has resumed.
    if (next.has_other_heaps()) {
      const std::vector<AttachedThread*> others = EnterNativeInEveryHeap();
      threads.insert(threads.begin(), others.begin(), others.end());
    }
    next.WaitUntilReleased();
  }
}

void PollEveryHeap() {
  const auto has_request = [](const AttachedThread* thread) {
    return thread->IsRunning() && thread->state().status != 0;
  };
  if (std::ranges::any_of(FindOwnAttachments(nullptr), has_request)) {
    LeaveNativeInAll(EnterNativeInEveryHeap());
  }
}

ScopedBlocking::ScopedBlocking() : threads_(EnterNativeInEveryHeap()) {}

ScopedBlocking::ScopedBlocking(AttachedThread& thread) {
  DCHECK(thread.IsRunning());
  thread.EnterNative();
  if (thread.has_other_heaps()) threads_ = EnterNativeInEveryHeap();
  threads_.push_back(&thread);
}

void ScopedBlocking::ResumeOtherHeaps(const ThreadList& list) {
  std::vector<AttachedThread*> others;
  for (AttachedThread* thread : std::exchange(threads_, {})) {
    (&thread->list() == &list ? threads_ : others).push_back(thread);
  }
  LeaveNativeInAll(std::move(others));
}

}  // namespace lifeline

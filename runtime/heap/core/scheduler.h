#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/task.h"
#include "runtime/heap/object/binding.h"
#include "runtime/os/clock.h"
#include "runtime/os/fork.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The collector thread, ART's heap task daemon, which runs tasks in the order of their due times. A
// collection is one such task, and the requests that arrive before it starts are merged into it.
//
// A caller that waits here must not hold up pauses: see Host::RunBlocked. In the child of a fork
// the queue is empty, and the thread starts with the first task. Thread-safe.
class Scheduler {
 public:
  using Clock = uint64_t (*)();
  // What PostTask does with a task that is queued already.
  enum class IfQueued : uint8_t { kReschedule, kKeepDueTime };

  // The collector thread calls `collect` for each collection.
  explicit Scheduler(std::function<void(CollectionRequest)> collect);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  // Waits for the running task, and drops the others.
  ~Scheduler();

  // Whether a collection is running or has been requested.
  bool IsBusy() const { return is_busy_; }
  // Requests a collection and returns true, unless IsBusy().
  bool TryStartCollection(CollectionRequest request) EXCLUDES(mutex_);
  // Requests a collection, and waits for one that starts after this call.
  void CollectAndWait(CollectionRequest request) EXCLUDES(mutex_);
  // Waits for the collection that is running or requested. Returns false if there is none.
  bool WaitForCurrentCollection() EXCLUDES(mutex_);
  // Waits until no task is running or due.
  void WaitUntilIdle() EXCLUDES(mutex_);
  // Makes the next collection at least of `kind`, whoever requests it.
  void SetMinNextKind(CollectionKind kind) EXCLUDES(mutex_);

  uint64_t GetTimeNs() const { return clock_.load()(); }
  // For tests. After advancing such a clock, call WaitUntilIdle to run the tasks that became due.
  void set_clock(Clock clock) { clock_ = clock; }
  void PostTask(Task& task, uint64_t due_ns, IfQueued if_queued = IfQueued::kReschedule)
      EXCLUDES(mutex_);
  // Starts the collector thread, if this is the child of a fork that has none yet.
  void StartThread() EXCLUDES(mutex_);

 private:
  struct TaskQueue;

  void RunTasks() EXCLUDES(mutex_);
  void RunCollection() EXCLUDES(mutex_);
  void MergeRequest(CollectionRequest request) REQUIRES(mutex_);
  void InsertTask(Task& task, uint64_t due_ns) REQUIRES(mutex_);
  void StartThreadLocked() REQUIRES(mutex_);
  bool HasDueTask() const REQUIRES(mutex_);
  // The child of a fork has one thread, and so needs no lock.
  void ResetInChild() NO_THREAD_SAFETY_ANALYSIS;

  const std::function<void(CollectionRequest)> collect_;
  std::atomic<Clock> clock_ = os::GetMonotonicNs;
  Task collection_task_{[this] { RunCollection(); }};
  std::unique_ptr<TaskQueue> queue_ GUARDED_BY(mutex_);
  std::condition_variable_any task_posted_;
  std::condition_variable_any task_finished_;
  std::optional<CollectionRequest> pending_request_ GUARDED_BY(mutex_);
  CollectionKind min_next_kind_ GUARDED_BY(mutex_) = CollectionKind::kAuto;
  uint64_t started_collection_count_ GUARDED_BY(mutex_) = 0;
  uint64_t finished_collection_count_ GUARDED_BY(mutex_) = 0;
  bool is_running_task_ GUARDED_BY(mutex_) = false;
  bool is_stopping_ GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_busy_ = false;
  CollectorThread thread_;
  // It is last, so that a fork never resets a partly constructed scheduler.
  os::ForkSafeMutex mutex_{[this] { ResetInChild(); }};
};

}  // namespace lifeline



#include "runtime/heap/core/scheduler.h"

#include <algorithm>
#include <boost/intrusive/set.hpp>
#include <chrono>
#include <utility>

#include "lifeline/listener.h"
#include "runtime/os/check.h"
#include "runtime/os/mutex.h"

namespace lifeline {

struct Scheduler::TaskQueue : boost::intrusive::multiset<Task> {};

Scheduler::Scheduler(std::function<void(CollectionRequest)> collect)
    : collect_(std::move(collect)), queue_(std::make_unique<TaskQueue>()) {
  StartThread();
}

Scheduler::~Scheduler() {
  {
    const os::MutexLock lock(mutex_);
    is_stopping_ = true;
  }
  task_posted_.notify_one();
  thread_.Join();
}

void Scheduler::StartThread() {
  const os::MutexLock lock(mutex_);
  StartThreadLocked();
}

void Scheduler::StartThreadLocked() {
  if (!is_stopping_ && !thread_.started()) thread_.Start("HeapTaskDaemon", [this] { RunTasks(); });
}

bool Scheduler::HasDueTask() const {
  return !queue_->empty() && queue_->begin()->due_ns_ <= GetTimeNs();
}

void Scheduler::RunTasks() {
  os::MutexLock lock(mutex_);
  while (!is_stopping_) {
    if (queue_->empty()) {
      task_posted_.wait(lock);
      continue;
    }
    Task& task = *queue_->begin();
    if (const uint64_t now_ns = GetTimeNs(); task.due_ns_ > now_ns) {
      task_posted_.wait_for(lock, std::chrono::nanoseconds(task.due_ns_ - now_ns));
      continue;
    }
    queue_->erase(queue_->begin());
    is_running_task_ = true;
    lock.unlock();
    task.body_();
    lock.lock();
    is_running_task_ = false;
    task_finished_.notify_all();
  }
}

void Scheduler::RunCollection() {
  os::MutexLock lock(mutex_);
  DCHECK(pending_request_.has_value());
  CollectionRequest request = *std::exchange(pending_request_, std::nullopt);
  request.kind = std::max(request.kind, std::exchange(min_next_kind_, CollectionKind::kAuto));
  ++started_collection_count_;
  lock.unlock();
  collect_(request);
  lock.lock();
  ++finished_collection_count_;
  is_busy_ = pending_request_.has_value();
}

void Scheduler::InsertTask(Task& task, uint64_t due_ns) {
  StartThreadLocked();
  if (task.is_linked()) queue_->erase(queue_->iterator_to(task));
  task.due_ns_ = due_ns;
  queue_->insert(task);
  task_posted_.notify_one();
}

void Scheduler::PostTask(Task& task, uint64_t due_ns, IfQueued if_queued) {
  const os::MutexLock lock(mutex_);
  if (!task.is_linked() || if_queued == IfQueued::kReschedule) InsertTask(task, due_ns);
}

void Scheduler::MergeRequest(CollectionRequest request) {
  if (!pending_request_) InsertTask(collection_task_, GetTimeNs());
  // Of two equal kinds a failed allocation wins, since it is the last step before OutOfMemoryError.
  const auto get_priority = [](CollectionRequest candidate) {
    return std::pair(candidate.kind, candidate.cause == Cause::kAlloc);
  };
  if (!pending_request_ || get_priority(request) > get_priority(*pending_request_)) {
    pending_request_ = request;
  }
  is_busy_ = true;
}

bool Scheduler::TryStartCollection(CollectionRequest request) {
  const os::MutexLock lock(mutex_);
  if (is_busy_) return false;
  MergeRequest(request);
  return true;
}

void Scheduler::CollectAndWait(CollectionRequest request) {
  os::MutexLock lock(mutex_);
  MergeRequest(request);
  const uint64_t awaited_count = started_collection_count_ + 1;
  while (finished_collection_count_ < awaited_count) task_finished_.wait(lock);
}

bool Scheduler::WaitForCurrentCollection() {
  os::MutexLock lock(mutex_);
  if (!is_busy_) return false;
  const uint64_t awaited_count = finished_collection_count_ + 1;
  while (finished_collection_count_ < awaited_count) task_finished_.wait(lock);
  return true;
}

void Scheduler::WaitUntilIdle() {
  os::MutexLock lock(mutex_);
  if (HasDueTask()) task_posted_.notify_one();
  while (is_running_task_ || HasDueTask()) task_finished_.wait(lock);
}

void Scheduler::SetMinNextKind(CollectionKind kind) {
  const os::MutexLock lock(mutex_);
  min_next_kind_ = std::max(min_next_kind_, kind);
}

void Scheduler::ResetInChild() {
  thread_.Forget();
  // Destroying a condition variable would wait for the parent's threads that slept on it.
  std::construct_at(&task_posted_);
  std::construct_at(&task_finished_);
  queue_->clear();
  pending_request_.reset();
  finished_collection_count_ = started_collection_count_;
  is_running_task_ = is_busy_ = false;
}

}  // namespace lifeline

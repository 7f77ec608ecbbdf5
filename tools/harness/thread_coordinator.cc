#include "tools/harness/thread_coordinator.h"

namespace lifeline::tools {

template <typename Predicate>
void ThreadCoordinator::WaitUntil(std::unique_lock<std::mutex>& lock, Predicate predicate) {
  state_changed_.wait(lock, [&] { return failure_ || predicate(); });
  if (failure_) std::rethrow_exception(failure_);
}

void ThreadCoordinator::WaitAtBarrier() {
  std::unique_lock lock(mutex_);
  const size_t thread_count = is_runnable_.size() + 1;
  const size_t required_arrivals = (barrier_arrivals_ / thread_count + 1) * thread_count;
  if (++barrier_arrivals_ == required_arrivals) state_changed_.notify_all();
  WaitUntil(lock, [&] { return barrier_arrivals_ >= required_arrivals; });
}

void ThreadCoordinator::WaitForTurn(size_t worker_index) {
  std::unique_lock lock(mutex_);
  WaitUntil(lock, [&] { return !is_round_robin_ || current_worker_ == worker_index; });
}

void ThreadCoordinator::EndTurn(size_t worker_index, bool has_more_work) {
  if (!is_round_robin_) return;
  const std::lock_guard lock(mutex_);
  is_runnable_[worker_index] = has_more_work;
  do {
    current_worker_ = (current_worker_ + 1) % is_runnable_.size();
  } while (!is_runnable_[current_worker_] && current_worker_ != worker_index);
  if (current_worker_ != worker_index) state_changed_.notify_all();
}

void ThreadCoordinator::ReportFailure(const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = failure;
  state_changed_.notify_all();
}

void ThreadCoordinator::RethrowIfFailed() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lifeline::tools

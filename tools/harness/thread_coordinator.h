#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <vector>

namespace lifeline::tools {

// Synchronizes the threads of a run: the workers and the one thread that measures them. After a
// thread has reported a failure, every wait throws that thread's exception. A thread that is
// attached to the heap must be in a NativeRegion while it waits, or it would block a safepoint.
class ThreadCoordinator {
 public:
  // With `is_round_robin`, the workers run one at a time in index order, so that a run repeats
  // exactly. Otherwise they run concurrently, and WaitForTurn and EndTurn never block.
  ThreadCoordinator(size_t worker_count, bool is_round_robin)
      : is_runnable_(worker_count, true), is_round_robin_(is_round_robin) {}

  // Returns when every worker and the measuring thread have called it.
  void WaitAtBarrier();

  void WaitForTurn(size_t worker_index);
  // Gives the turn to the next runnable worker. The caller gets further turns if `has_more_work`.
  void EndTurn(size_t worker_index, bool has_more_work);

  // Records `failure` unless an earlier one exists, and wakes all waiting threads.
  void ReportFailure(const std::exception_ptr& failure);
  void RethrowIfFailed();

  bool is_round_robin() const { return is_round_robin_; }
  // The bytes that all workers have allocated in the measured interval, as of each one's last tick.
  std::atomic<uint64_t>& allocated_bytes() { return allocated_bytes_; }

 private:
  template <typename Predicate>
  void WaitUntil(std::unique_lock<std::mutex>& lock, Predicate predicate);

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::vector<bool> is_runnable_;  // Indexed by worker.
  const bool is_round_robin_;
  size_t current_worker_ = 0;
  size_t barrier_arrivals_ = 0;  // The total over all barriers; it is never reset.
  std::exception_ptr failure_;
  std::atomic<uint64_t> allocated_bytes_ = 0;
};

}  // namespace lifeline::tools



#include "runtime/heap/marking/parallel_marking.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "lifeline/error.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/marking/mark_loop.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"
#include "runtime/os/daemon_thread.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {
namespace {

// The objects that no worker has taken. Marking ends when it is empty and no worker holds any.
class SharedMarkStack {
 public:
  explicit SharedMarkStack(MarkStack& stack) : stack_(stack) {}

  // Relaxed: it is only a hint.
  bool HasIdleWorker() const { return has_idle_worker_.load(std::memory_order_relaxed); }

  void PushObjects(std::span<const Offset> objects) EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    stack_.set_top(std::ranges::copy(objects, stack_.top()).out);
    has_idle_worker_ = false;
    state_changed_.notify_all();
  }

  // Waits for objects, and moves up to half of them to `buffer`. Returns their number, which is 0
  // when marking has ended. `was_busy` says that the caller has finished those of its last call.
  size_t PopObjects(std::span<Offset> buffer, bool was_busy) EXCLUDES(mutex_) {
    os::MutexLock lock(mutex_);
    if (was_busy && --busy_worker_count_ == 0) state_changed_.notify_all();
    while (stack_.empty() && busy_worker_count_ != 0) {
      has_idle_worker_ = true;
      state_changed_.wait(lock);
    }
    const size_t count = std::min(buffer.size(), (stack_.size() + 1) / 2);
    stack_.set_top(stack_.top() - count);
    std::copy_n(stack_.top(), count, buffer.data());
    busy_worker_count_ += count != 0 ? 1 : 0;
    return count;
  }

 private:
  os::Mutex mutex_;
  std::condition_variable_any state_changed_;
  MarkStack& stack_ GUARDED_BY(mutex_);
  uint32_t busy_worker_count_ GUARDED_BY(mutex_) = 0;
  std::atomic<bool> has_idle_worker_ = false;
};

// The MarkWork of one of several threads. They read objects in parallel, but buffer their marks and
// write them under one lock: that is far cheaper than an atomic operation for each mark.
class ParallelWork {
 public:
  ParallelWork(MarkBitmap& marks, std::mutex& bitmap_mutex, SharedMarkStack& shared_stack)
      : marks_(marks), bitmap_mutex_(bitmap_mutex), shared_stack_(shared_stack) {}

  // Marks until no thread has work left, and returns the bytes that this one has scanned.
  uint64_t MarkUntilDone(std::byte* base) {
    const std::span<Offset> buffer = std::span(stack_).first(stack_.size() / 2);
    uint64_t scanned_bytes = 0;
    for (bool was_busy = false; (stack_size_ = shared_stack_.PopObjects(buffer, was_busy)) != 0;
         was_busy = true) {
      scanned_bytes += MarkLoop(base, marks_, *this).Run();
    }
    FlushMarks();
    return scanned_bytes;
  }

  bool HasNext(uint64_t /*scanned_bytes*/) {
    if (stack_size_ == 0 && target_count_ != 0) FlushMarks();
    return stack_size_ != 0;
  }
  Offset PopObject() { return stack_[--stack_size_]; }
  void MarkAndPush(Offset target) {
    targets_[target_count_++] = target;
    if (target_count_ == targets_.size()) FlushMarks();
  }
  void SetLiveWords(Offset object, uint32_t bytes) {
    scanned_[scanned_count_++] = {object, object + bytes};
    if (scanned_count_ == scanned_.size()) FlushMarks();
  }
  static bool TryDeferScan(Offset /*object*/, uint32_t /*bytes*/) { return false; }

 private:
  [[gnu::noinline]] void FlushMarks() {
    if (stack_size_ + target_count_ > stack_.size()) ShareHalfOfStack();
    // It spins, because the wait is for a few microseconds and a sleep would take longer.
    while (!bitmap_mutex_.try_lock()) std::this_thread::yield();
    MarkBitmap::Block* const blocks = marks_.blocks();
    for (const Extent object : std::span(scanned_).first(std::exchange(scanned_count_, 0))) {
      marks_.SetLiveWords(blocks, object.begin, object.size());
    }
    size_t size = stack_size_;
    for (const Offset target : std::span(targets_).first(std::exchange(target_count_, 0))) {
      stack_[size] = target;
      size += MarkBitmap::MarkStart(blocks, target);
    }
    bitmap_mutex_.unlock();
    stack_size_ = size;
    if (stack_size_ >= kMinSharedObjectCount && shared_stack_.HasIdleWorker()) ShareHalfOfStack();
  }

  // Shares the older half, which leads to the larger parts of the object graph.
  [[gnu::noinline]] void ShareHalfOfStack() {
    const size_t count = stack_size_ / 2;
    shared_stack_.PushObjects(std::span(stack_).first(count));
    std::copy(stack_.begin() + count, stack_.begin() + stack_size_, stack_.begin());
    stack_size_ -= count;
  }

  MarkBitmap& marks_;
  std::mutex& bitmap_mutex_;
  SharedMarkStack& shared_stack_;
  size_t stack_size_ = 0;
  size_t scanned_count_ = 0;
  size_t target_count_ = 0;
  std::array<Offset, 4096> stack_;
  // The buffered calls of MarkAndPush and of SetLiveWords.
  std::array<Offset, 1024> targets_;
  std::array<Extent, 1024> scanned_;
};

}  // namespace

ParallelMarkingResult MarkInParallel(std::byte* base, MarkBitmap& marks, MarkStack& stack,
                                     uint32_t helper_count) {
  SharedMarkStack shared_stack(stack);
  std::mutex bitmap_mutex;
  std::atomic<uint64_t> scanned_bytes = 0;
  std::atomic<uint64_t> helper_cpu_ns = 0;
  const auto run_worker = [&] {
    scanned_bytes += ParallelWork(marks, bitmap_mutex, shared_stack).MarkUntilDone(base);
  };
  const auto run_helper = [&] {
    run_worker();
    helper_cpu_ns += os::GetThreadCpuNs();
  };
  std::vector<os::DaemonThread> helpers(helper_count);
  try {
    for (os::DaemonThread& helper : helpers) {
      helper.Start("HeapMarker", run_helper, os::DaemonThread::Core::kAnother);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work.
  }
  run_worker();
  helpers.clear();
  DCHECK(stack.empty());
  return {scanned_bytes, helper_cpu_ns};
}

}  // namespace lifeline

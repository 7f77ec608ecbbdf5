#include "lifeline/finalizers.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/heap.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/daemon_thread.h"
#include "runtime/os/deadline.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

struct Cleanable::State {
  std::function<void()> action;
  std::atomic<bool> has_started = false;
};

void Cleanable::Clean() const {
  if (!state_->has_started.exchange(true)) std::exchange(state_->action, nullptr)();
}

// Weak table entries share ownership of this state, because they may outlive the daemon.
struct FinalizerDaemon::State {
  struct Job {
    Global object;  // Null for a cleaner.
    Finalizer finalizer;
  };

  State(Heap& owner, FinalizerOptions daemon_options)
      : heap(owner), options(std::move(daemon_options)) {}

  void StartMissingThreads() REQUIRES(mutex);
  void ForgetThreads() NO_THREAD_SAFETY_ANALYSIS;
  void RunWorker();
  void RunJob(Mutator<>& mutator, Job job);
  void RunWatchdog();
  std::string DescribeCurrentJob() const {
    return current_class == nullptr ? "a cleaner" : current_class->name + ".finalize()";
  }

  Heap& heap;
  const FinalizerOptions options;

  os::Mutex threads_mutex;  // Serializes Start and Stop.
  os::DaemonThread worker;
  os::DaemonThread watchdog;

  os::ForkSafeMutex mutex{[this] { ForgetThreads(); }};
  std::condition_variable_any worker_condition;
  std::condition_variable_any watchdog_condition;
  std::condition_variable_any job_finished;
  std::deque<Job> jobs GUARDED_BY(mutex);
  uint64_t started_count GUARDED_BY(mutex) = 0;
  uint64_t finished_count GUARDED_BY(mutex) = 0;
  // The deadline of the running job.
  std::chrono::steady_clock::time_point deadline GUARDED_BY(mutex);
  // The class of the running job's object, or null for a cleaner. Only the worker writes it.
  const ClassInfo* current_class = nullptr;
  bool is_watchdog_idle GUARDED_BY(mutex) = false;
  bool is_worker_enabled GUARDED_BY(mutex) = false;
  bool is_watchdog_enabled GUARDED_BY(mutex) = false;
  bool is_destroyed GUARDED_BY(mutex) = false;
};

namespace {

thread_local const FinalizerDaemon::State* current_thread_daemon = nullptr;

class FinalizerClient final : public WeakClient {
 public:
  FinalizerClient(std::shared_ptr<FinalizerDaemon::State> daemon,
                  FinalizerDaemon::Finalizer finalizer)
      : daemon_(std::move(daemon)), finalizer_(std::move(finalizer)) {}

  void OnUnreachable(Global object) override {
    const os::MutexLock lock(daemon_->mutex);
    if (daemon_->is_destroyed) return;
    daemon_->StartMissingThreads();
    daemon_->jobs.push_back({std::move(object), std::move(finalizer_)});
    daemon_->worker_condition.notify_one();
  }

 private:
  std::shared_ptr<FinalizerDaemon::State> daemon_;
  FinalizerDaemon::Finalizer finalizer_;
};

void PrintFinalizerMessage(const std::string& message) {
  std::fprintf(stderr, "lifeline: %s\n", message.c_str());
}

void AbortOnStuckFinalizer(const std::string& message) {
  PrintFinalizerMessage(message + "; make it return sooner, or raise FinalizerOptions::timeout");
  std::abort();
}

}  // namespace

void FinalizerDaemon::State::StartMissingThreads() {
  mutex.AssertHeld();
  if (!is_worker_enabled) return;
  if (!watchdog.started()) watchdog.Start("FinalizerWatchd", [this] { RunWatchdog(); });
  if (!worker.started()) worker.Start("FinalizerDaemon", [this] { RunWorker(); });
}

// Runs in the child of a fork, which has only one thread. The daemon's threads restart on demand.
void FinalizerDaemon::State::ForgetThreads() {
  std::construct_at(&threads_mutex);
  for (auto* const condition : {&worker_condition, &watchdog_condition, &job_finished}) {
    std::construct_at(condition);
  }
  watchdog.Forget();
  if (current_thread_daemon == this) return;
  worker.Forget();
  finished_count = started_count;
}

void FinalizerDaemon::State::RunWorker() {
  current_thread_daemon = this;
  Mutator<> mutator(heap);
  const NativeRegion native(mutator);
  os::MutexLock lock(mutex);
  while (true) {
    while (is_worker_enabled && jobs.empty()) worker_condition.wait(lock);
    if (!is_worker_enabled) break;
    Job job = std::move(jobs.front());
    jobs.pop_front();
    ++started_count;
    deadline = std::chrono::steady_clock::time_point::max();
    lock.unlock();
    mutator.LeaveNative();
    RunJob(mutator, std::move(job));
    mutator.EnterNative();
    lock.lock();
    ++finished_count;
    job_finished.notify_all();
  }
}

void FinalizerDaemon::State::RunJob(Mutator<>& mutator, Job job) {
  HandleScope scope(mutator);
  const Handle object = scope.Hold(job.object);
  const ClassInfo* const type = object ? &heap.Describe(mutator.ClassWord(object)) : nullptr;
  {
    const os::MutexLock lock(mutex);
    current_class = type;
    deadline = os::ComputeDeadline(options.timeout);
    if (is_watchdog_idle) watchdog_condition.notify_one();
  }
  try {
    job.finalizer(mutator, object);
  } catch (const std::exception& error) {
    options.on_exception("uncaught exception in " + DescribeCurrentJob() + ": " + error.what());
  }
}

// While there are jobs, the watchdog wakes once per timeout period, and not once per job.
void FinalizerDaemon::State::RunWatchdog() {
  constexpr auto kNever = std::chrono::steady_clock::time_point::max();
  os::MutexLock lock(mutex);
  while (is_watchdog_enabled) {
    is_watchdog_idle = started_count == finished_count || deadline == kNever;
    if (is_watchdog_idle) {
      watchdog_condition.wait(lock);
    } else if (const auto job_deadline = deadline;
               std::chrono::steady_clock::now() < job_deadline) {
      watchdog_condition.wait_until(lock, job_deadline);
    } else {
      deadline = kNever;
      const auto limit = std::chrono::duration_cast<std::chrono::milliseconds>(options.timeout);
      const std::string message =
          DescribeCurrentJob() + " timed out after " + std::to_string(limit.count()) + " ms";
      lock.unlock();
      options.on_timeout(message);
      lock.lock();
    }
  }
}

FinalizerDaemon::FinalizerDaemon(Heap& heap, FinalizerOptions options) {
  if (options.timeout.count() <= 0) {
    throw UsageError("FinalizerOptions::timeout is " + std::to_string(options.timeout.count()) +
                     " ns, and must be positive; pass nanoseconds::max() for no timeout");
  }
  if (!options.on_timeout) options.on_timeout = AbortOnStuckFinalizer;
  if (!options.on_exception) options.on_exception = PrintFinalizerMessage;
  state_ = std::make_shared<State>(heap, std::move(options));
  try {
    Start();
  } catch (...) {
    Stop();
    throw;
  }
}

FinalizerDaemon::~FinalizerDaemon() {
  Stop();
  std::deque<State::Job> abandoned;
  const os::MutexLock lock(state_->mutex);
  state_->is_destroyed = true;
  abandoned.swap(state_->jobs);
}

void FinalizerDaemon::Start() {
  State& state = *state_;
  const ScopedBlocking blocking;
  const os::MutexLock threads_lock(state.threads_mutex);
  const os::MutexLock lock(state.mutex);
  state.is_worker_enabled = state.is_watchdog_enabled = true;
  state.StartMissingThreads();
}

void FinalizerDaemon::Stop() {
  State& state = *state_;
  const ScopedBlocking blocking;
  const os::MutexLock threads_lock(state.threads_mutex);
  // The worker stops first, so that the watchdog still reports a finalizer that does not return.
  os::MutexLock lock(state.mutex);
  state.is_worker_enabled = false;
  state.worker_condition.notify_one();
  lock.unlock();
  state.worker.Join();

  lock.lock();
  state.is_watchdog_enabled = false;
  state.watchdog_condition.notify_one();
  lock.unlock();
  state.watchdog.Join();

  lock.lock();
  state.job_finished.notify_all();
}

void FinalizerDaemon::RunFinalization(MutatorBase& mutator) {
  State& state = *state_;
  const ScopedBlocking blocking(GetAttachedThread(mutator));
  os::MutexLock lock(state.mutex);
  // A finalizer that called this would wait for itself.
  if (current_thread_daemon == &state) return;
  state.StartMissingThreads();
  const uint64_t target_count = state.started_count + state.jobs.size();
  while (state.is_worker_enabled && state.finished_count < target_count) {
    state.job_finished.wait(lock);
  }
}

void FinalizerDaemon::AddFinalizer(MutatorBase& mutator, Ref object, Finalizer finalizer) {
  if (object == Ref::kNull) throw UsageError("RegisterFinalizer: object is null; pass an object");
  WeakTable& weak_table = GetNativeHeap(mutator).host.weak_table();
  weak_table.AddEntry(WeakTable::Kind::kFinalizer,
                      {.referent = weak_table.WaitForAccess(mutator, object)},
                      std::make_unique<FinalizerClient>(state_, std::move(finalizer)));
}

Cleanable FinalizerDaemon::AddCleaner(MutatorBase& mutator, Ref object,
                                      std::function<void()> action) {
  if (object == Ref::kNull) throw UsageError("RegisterCleaner: object is null; pass an object");
  const auto state = std::make_shared<Cleanable::State>();
  state->action = std::move(action);
  const auto clean = [cleanable = Cleanable(state)](Mutator<>& daemon, Handle /*object*/) {
    const NativeRegion native(daemon);
    cleanable.Clean();
  };
  WeakTable& weak_table = GetNativeHeap(mutator).host.weak_table();
  weak_table.AddEntry(WeakTable::Kind::kPhantom,
                      {.referent = weak_table.WaitForAccess(mutator, object)},
                      std::make_unique<FinalizerClient>(state_, clean));
  return Cleanable(state);
}

}  // namespace lifeline

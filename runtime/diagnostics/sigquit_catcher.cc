#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "lifeline/diagnostics.h"
#include "lifeline/error.h"
#include "runtime/os/daemon_thread.h"

namespace lifeline {
namespace {

std::atomic<bool> catcher_exists;
std::atomic<bool> signal_pending;
// sem_post is async-signal-safe. The semaphore is never destroyed, because a handler may still be
// running on another thread when the catcher is destroyed.
sem_t wakeup_semaphore;

}  // namespace

// ART blocks SIGQUIT in every thread and calls sigwait. A library does not control the signal masks
// of the program's threads, so this class installs a handler that wakes its own thread.
class SigquitCatcher::Catcher {
 public:
  explicit Catcher(std::function<void()> on_signal) {
    [[maybe_unused]] static const int initialized = sem_init(&wakeup_semaphore, /*pshared=*/0, 0);
    signal_pending = false;
    thread_.Start("SignalCatcher",
                  [this, on_signal = std::move(on_signal)] { RunSignalLoop(on_signal); });
    struct sigaction action = {};
    action.sa_handler = [](int) {
      signal_pending = true;
      sem_post(&wakeup_semaphore);
    };
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    sigaction(SIGQUIT, &action, &previous_action_);
  }

  ~Catcher() {
    sigaction(SIGQUIT, &previous_action_, nullptr);
    if (getpid() != creator_pid_) thread_.Forget();
    stopping_ = true;
    sem_post(&wakeup_semaphore);
    thread_.Join();
  }

 private:
  void RunSignalLoop(const std::function<void()>& on_signal) {
    // The program may have blocked SIGQUIT in all of its own threads.
    sigset_t sigquit_set;
    sigemptyset(&sigquit_set);
    sigaddset(&sigquit_set, SIGQUIT);
    pthread_sigmask(SIG_UNBLOCK, &sigquit_set, nullptr);
    for (bool is_last_iteration = false; !is_last_iteration;) {
      sem_wait(&wakeup_semaphore);
      is_last_iteration = stopping_;
      if (signal_pending.exchange(false)) on_signal();
    }
  }

  const pid_t creator_pid_ = getpid();
  std::atomic<bool> stopping_ = false;
  os::DaemonThread thread_;
  struct sigaction previous_action_ = {};
};

SigquitCatcher::SigquitCatcher(std::function<void()> on_signal) {
  if (catcher_exists.exchange(true))
    throw UsageError("a SigquitCatcher already exists; destroy it before creating another");
  try {
    catcher_ = std::make_unique<Catcher>(std::move(on_signal));
  } catch (...) {
    catcher_exists = false;
    throw;
  }
}

SigquitCatcher::~SigquitCatcher() {
  catcher_.reset();
  catcher_exists = false;
}

}  // namespace lifeline

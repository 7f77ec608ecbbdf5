#include "runtime/os/daemon_thread.h"

#include <csignal>
#include <cstring>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "lifeline/error.h"
#include "runtime/os/check.h"
#include "runtime/os/cores.h"

namespace lifeline::os {
namespace {

constexpr size_t kMaxThreadNameLength = 15;

struct ThreadArguments {
  const char* name;
  std::function<void()> body;
};

void* RunDaemonThread(void* pointer) {
  const std::unique_ptr<ThreadArguments> arguments(static_cast<ThreadArguments*>(pointer));
  pthread_setname_np(pthread_self(), arguments->name);
  arguments->body();
  return nullptr;
}

// Creates a thread that may run on every usable core but the caller's. Returns an errno value, or
// 0.
int CreateThreadOnAnotherCore(pthread_t* thread, ThreadArguments* arguments) {
  cpu_set_t cores = GetUsableCores();
  CPU_CLR(sched_getcpu(), &cores);
#ifdef __BIONIC__
  // Bionic has no attribute for the affinity, so it is set once the thread exists. The id of a
  // thread that has already exited is 0, which sched_setaffinity would take to mean the caller.
  const int error = pthread_create(thread, nullptr, RunDaemonThread, arguments);
  const pid_t thread_id = error == 0 ? pthread_gettid_np(*thread) : 0;
  if (thread_id > 0) sched_setaffinity(thread_id, sizeof(cores), &cores);
#else
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof(cores), &cores);
  const int error = pthread_create(thread, &attributes, RunDaemonThread, arguments);
  pthread_attr_destroy(&attributes);
#endif
  return error;
}

}  // namespace

void DaemonThread::Start(const char* name, std::function<void()> body, Core core) {
  DCHECK(!started_ && std::strlen(name) <= kMaxThreadNameLength);
  auto arguments = std::make_unique<ThreadArguments>(ThreadArguments{name, std::move(body)});
  sigset_t blocked;
  sigfillset(&blocked);
  // A thread raises these signals synchronously. If one were blocked, the kernel would kill the
  // process without calling its handler.
  for (const int signal : {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
    sigdelset(&blocked, signal);
  }
  // The new thread inherits the caller's mask, so it never runs with the signals unblocked.
  sigset_t previous_mask;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous_mask);
  const int error = core == Core::kAnother
                        ? CreateThreadOnAnotherCore(&thread_, arguments.get())
                        : pthread_create(&thread_, nullptr, RunDaemonThread, arguments.get());
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  if (error != 0) {
    throw Error(std::string("cannot start the thread ") + name + ": " + std::strerror(error) +
                "; raise ulimit -u or ulimit -v");
  }
  std::ignore = arguments.release();
  started_ = true;
}

void DaemonThread::Join() {
  if (std::exchange(started_, false)) pthread_join(thread_, nullptr);
}

}  // namespace lifeline::os

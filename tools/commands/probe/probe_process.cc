#include "tools/commands/probe/probe_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>

#include "bpf/probe.h"
#include "lifeline/error.h"
#include "tools/commands/probe/probe_report.h"
#include "tools/support/subprocess.h"

namespace lifeline::tools {
namespace {

// Waits for a process to exit. It blocks SIGINT and SIGTERM outside Wait(), so that these signals
// only end the wait and the report is still printed.
class ProcessWaiter {
 public:
  explicit ProcessWaiter(pid_t pid) : pidfd_(syscall(SYS_pidfd_open, pid, 0)) {
    if (pidfd_ < 0) {
      throw Error(
          fmt::format("cannot watch process {}: {}; give the id of a running process, not "
                      "of one of its threads",
                      pid, std::strerror(errno)));
    }
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* info, void*) {
      last_signal_ = signal;
      from_terminal_ = info->si_code == SI_KERNEL;
    };
    sigemptyset(&action.sa_mask);
    // Both signals are blocked while the handler runs, so a wait ends with one signal and leaves
    // the other pending.
    for (const int signal : {SIGINT, SIGTERM}) sigaddset(&action.sa_mask, signal);
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    sigprocmask(SIG_BLOCK, &action.sa_mask, &original_mask_);
  }
  ProcessWaiter(const ProcessWaiter&) = delete;
  ProcessWaiter& operator=(const ProcessWaiter&) = delete;
  ~ProcessWaiter() { close(pidfd_); }

  int pidfd() const { return pidfd_; }
  // Whether the last signal came from the terminal, which sends it to the whole process group.
  static bool from_terminal() { return from_terminal_ != 0; }

  // Waits until the process exits, a signal arrives or `timeout_seconds` pass (0 means no timeout).
  // Returns the signal number, or 0 if no signal arrived.
  int Wait(double timeout_seconds) {
    const timespec timeout = {static_cast<time_t>(timeout_seconds),
                              static_cast<long>(std::fmod(timeout_seconds, 1) * 1e9)};
    pollfd exit_event = {.fd = pidfd_, .events = POLLIN, .revents = 0};
    return ppoll(&exit_event, 1, timeout_seconds > 0 ? &timeout : nullptr, &original_mask_) < 0
               ? last_signal_
               : 0;
  }

 private:
  static inline volatile sig_atomic_t last_signal_ = 0;
  static inline volatile sig_atomic_t from_terminal_ = 0;
  int pidfd_;
  sigset_t original_mask_;
};

// Runs the command under the probes, and returns its wait status.
int WatchCommand(const ProbeOptions& options, bpf::Probe& probe) {
  // The child starts stopped, so that the probes see the command from its first instruction.
  Subprocess child(options.command,
                   {.start_stopped = true, .stdout_fd = options.json ? STDERR_FILENO : -1});
  ProcessWaiter waiter(child.pid());
  probe.Watch(waiter.pidfd());
  try {
    child.Resume();
  } catch (const ExecError& error) {
    fmt::print(stderr, "lifeline: {}\n", error.what());
  }
  while (const int signal = waiter.Wait(0)) {
    // Do not repeat a Ctrl-C that the child received too: many programs abort on a second one.
    if (!ProcessWaiter::from_terminal() || getpgid(child.pid()) != getpgrp())
      child.SendSignal(signal);
  }
  return child.Wait();
}

void WatchPid(const ProbeOptions& options, bpf::Probe& probe) {
  ProcessWaiter waiter(options.pid);
  probe.Watch(waiter.pidfd());
  fmt::print(stderr, "Watching process {}. Ctrl-C prints the report.\n", options.pid);
  waiter.Wait(options.seconds);
}

}  // namespace

void ProbeProcess(const ProbeOptions& options) {
  if (options.command.empty() == (options.pid == 0)) {
    throw UsageError("probe takes either a command after --, or --pid");
  }
  bpf::Probe probe(options.btf_path);
  int status = 0;
  if (options.pid != 0) {
    WatchPid(options, probe);
  } else {
    status = WatchCommand(options, probe);
  }
  probe.Stop();
  options.json ? PrintProbeJson(probe) : PrintProbeText(probe);
  if (status == 0) return;
  throw Error(fmt::format("{} {}", options.command[0],
                          WIFEXITED(status)
                              ? fmt::format("exited with status {}", WEXITSTATUS(status))
                              : fmt::format("was ended by: {}", strsignal(WTERMSIG(status)))));
}

}  // namespace lifeline::tools

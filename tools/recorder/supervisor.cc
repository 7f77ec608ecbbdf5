#include "tools/recorder/supervisor.h"

#include <fmt/core.h>

#include <cstring>

#include "lifeline/error.h"
#include "tools/support/subprocess.h"

namespace lifeline::recorder {
namespace {

[[noreturn]] void ThrowStopped(int signal) {
  throw Error(fmt::format("stopped by SIG{}; no trace was written", sigabbrev_np(signal)));
}

tools::Subprocess StartCommand(const std::vector<std::string>& command,
                               const tools::SubprocessOptions& options) {
  try {
    return {command, options};
  } catch (const tools::ExecError& error) {
    throw Error(fmt::format("{}; recording needs OpenJDK 17 (apt install openjdk-17-jre-headless)",
                            error.what()));
  }
}

}  // namespace

Supervisor::Supervisor() {
  sigemptyset(&termination_signals_);
  sigaddset(&termination_signals_, SIGINT);
  for (const int signal : {SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    // nohup, for example, ignores SIGHUP.
    if (action.sa_handler != SIG_IGN) sigaddset(&termination_signals_, signal);
  }
  sigset_t blocked = termination_signals_;
  sigaddset(&blocked, SIGCHLD);
  // With SIGXFSZ ignored, a write beyond `ulimit -f` fails with an error, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  sigprocmask(SIG_BLOCK, &blocked, &previous_mask_);
}

Supervisor::~Supervisor() { sigprocmask(SIG_SETMASK, &previous_mask_, nullptr); }

int Supervisor::Run(const std::vector<std::string>& command, const char* variable,
                    const std::string& value) {
  // A shell starts background jobs with SIGINT ignored, and a JVM would keep ignoring it.
  tools::Subprocess child = StartCommand(command, {.kill_on_parent_exit = true,
                                                   .signal_mask = previous_mask_,
                                                   .default_signals = {SIGINT},
                                                   .environment = {{variable, value}}});
  sigset_t awaited = termination_signals_;
  sigaddset(&awaited, SIGCHLD);
  int stop_signal = 0;
  for (int interrupt_count = 0; !child.TryWait();) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&awaited, &info);
    if (signal == SIGINT) {
      // The terminal has already sent this SIGINT to the child.
      if (info.si_code == SI_KERNEL && ++interrupt_count == 1) continue;
      child.SendSignal(interrupt_count > 1 ? SIGKILL : SIGINT);
    } else if (signal == SIGTERM || signal == SIGHUP) {
      child.SendSignal(stop_signal == 0 ? SIGTERM : SIGKILL);
      stop_signal = signal;
    }
  }
  if (stop_signal != 0) ThrowStopped(stop_signal);
  return child.Wait();
}

void Supervisor::ThrowIfSignalled() const {
  const timespec no_wait{};
  if (const int signal = sigtimedwait(&termination_signals_, nullptr, &no_wait); signal > 0)
    ThrowStopped(signal);
}

}  // namespace lifeline::recorder

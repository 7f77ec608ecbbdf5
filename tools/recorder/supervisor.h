#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace lifeline::recorder {

// Runs the recorded command. For the lifetime of this object, SIGINT, SIGTERM and SIGHUP are
// blocked and handled synchronously, so that the process can terminate its child and remove its
// files before it exits. Throws Error.
class Supervisor {
 public:
  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // Runs `command` with the environment variable `variable` set to `value`, and returns its wait
  // status. The first Ctrl-C is left to the command, and a second one kills it. SIGTERM and SIGHUP
  // terminate the command, after which this function throws.
  int Run(const std::vector<std::string>& command, const char* variable, const std::string& value);

  // Throws if one of the blocked signals is pending.
  void ThrowIfSignalled() const;

 private:
  sigset_t termination_signals_;
  sigset_t previous_mask_;
};

}  // namespace lifeline::recorder

#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lifeline/error.h"

namespace lifeline::tools {

// How a child is set up. By default it inherits everything from the parent.
struct SubprocessOptions {
  // Sends SIGKILL to the child when the thread that started it exits.
  bool kill_on_parent_exit = false;
  // Puts the child in a process group of its own, where the terminal's Ctrl-C does not reach it,
  // and lets it outlive the Subprocess object. A detached child is not waited for.
  bool detached = false;
  // Stops the child before it runs the command or function. Resume() lets it continue.
  bool start_stopped = false;
  // Descriptors that replace the child's standard input and output, or -1.
  int stdin_fd = -1;
  int stdout_fd = -1;
  std::optional<sigset_t> signal_mask = {};
  // Signals whose disposition is reset to SIG_DFL.
  std::vector<int> default_signals = {};

  // The remaining options apply only to commands.
  std::filesystem::path working_directory = {};
  bool inherit_environment = true;
  // Variables that are added to the environment. They override inherited ones.
  std::map<std::string, std::string> environment = {};
};

// A command could not be executed. The message is "cannot run PROGRAM: CAUSE".
class ExecError : public Error {
 public:
  using Error::Error;
};

// A child process that runs a command or a function. Unless the child is detached or has been
// waited for, the destructor kills and reaps it. The constructors throw Error if fork() fails.
class Subprocess {
 public:
  // Runs `command`, whose first element is looked up in PATH. Throws ExecError if it cannot be
  // executed. The calling process may have other threads.
  Subprocess(const std::vector<std::string>& command, const SubprocessOptions& options);
  // Runs `child_main` in a forked copy of this process, which must have no other threads. Its
  // return value is the exit status, and ReadOutput() returns what it writes to `output_fd`. It
  // must not throw. The child exits without running destructors or flushing stdio.
  Subprocess(const std::function<int(int output_fd)>& child_main, const SubprocessOptions& options);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  pid_t pid() const { return pid_; }

  // Continues a child that was started with `start_stopped`. Throws ExecError if its command cannot
  // be executed; the child then exits with status 127, as a shell does.
  void Resume();
  // Does nothing once the child has been reaped, because its id may have been reused.
  void SendSignal(int signal) const;
  // Reads `output_fd` of `child_main` until the child closes it or exits. Call it before Wait().
  std::string ReadOutput();

  // Blocks until the child exits, and returns its wait status (see waitpid).
  int Wait();
  // Returns the wait status, or nothing if the child is still running.
  std::optional<int> TryWait();

 private:
  void Start(const std::function<int(int)>& child_main, const SubprocessOptions& options);
  void CheckExecResult();
  void UpdateStatus(int waitpid_flags);

  pid_t pid_ = -1;
  int output_fd_ = -1;
  bool detached_ = false;
  std::string program_;  // Empty if the child runs a function.
  std::optional<int> wait_status_;
};

}  // namespace lifeline::tools

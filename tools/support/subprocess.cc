#include "tools/support/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "tools/support/file_io.h"

namespace lifeline::tools {
namespace {

constexpr int kExecFailedStatus = 127;

// Returns the null-terminated array that exec takes. It points into `strings`.
std::vector<char*> MakeExecArray(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> BuildEnvironment(const SubprocessOptions& options) {
  std::vector<std::string> entries;
  for (char** entry = environ; options.inherit_environment && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!options.environment.contains(name)) entries.emplace_back(text);
  }
  for (const auto& [name, value] : options.environment) {
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

void RedirectDescriptor(int source_fd, int target_fd) {
  if (source_fd < 0) return;
  dup2(source_fd, target_fd);
  fcntl(target_fd, F_SETFD, 0);  // dup2 leaves FD_CLOEXEC set if the descriptors are equal.
}

// The parent may have other threads, so the setup uses only async-signal-safe calls. noexcept keeps
// an exception from unwinding into the child's copy of the parent's stack.
[[noreturn]] void RunChild(const std::function<int(int)>& child_main, int output_fd,
                           const SubprocessOptions& options) noexcept {
  if (options.kill_on_parent_exit) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (options.detached) setpgid(0, 0);
  RedirectDescriptor(options.stdin_fd, STDIN_FILENO);
  RedirectDescriptor(options.stdout_fd, STDOUT_FILENO);
  for (const int signal : options.default_signals) std::signal(signal, SIG_DFL);
  if (options.signal_mask) sigprocmask(SIG_SETMASK, &*options.signal_mask, nullptr);
  if (options.start_stopped) raise(SIGSTOP);
  _exit(child_main(output_fd));
}

[[noreturn]] void ThrowStartFailure(int error) {
  throw Error(std::string("cannot start a process: ") + std::strerror(error) +
              "; check `ulimit -u`, `ulimit -n` and the free memory");
}

}  // namespace

// This forks because posix_spawn offers neither `kill_on_parent_exit` nor `start_stopped`. A
// successful exec closes the output pipe, and a failed one sends errno through it.
Subprocess::Subprocess(const std::vector<std::string>& command, const SubprocessOptions& options)
    : program_(command.at(0)) {
  const std::vector<std::string> environment = BuildEnvironment(options);
  const std::vector<char*> argv = MakeExecArray(command);
  const std::vector<char*> envp = MakeExecArray(environment);
  const auto exec_command = [&](int output_fd) {
    if (options.working_directory.empty() || chdir(options.working_directory.c_str()) == 0) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    const int error = errno;
    WriteAll(output_fd, &error, sizeof error);
    return kExecFailedStatus;
  };
  Start(exec_command, options);
  if (!options.start_stopped) CheckExecResult();
}

Subprocess::Subprocess(const std::function<int(int)>& child_main,
                       const SubprocessOptions& options) {
  Start(child_main, options);
}

Subprocess::~Subprocess() {
  if (output_fd_ >= 0) close(output_fd_);
  if (detached_) return;
  SendSignal(SIGKILL);
  Wait();
}

void Subprocess::Start(const std::function<int(int)>& child_main,
                       const SubprocessOptions& options) {
  detached_ = options.detached;
  // If SIGCHLD were ignored, the kernel would discard the child's exit status.
  if (!detached_) std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0) ThrowStartFailure(errno);
  pid_ = fork();
  const int fork_error = errno;
  if (pid_ <= 0) close(pipe_fds[0]);
  if (pid_ == 0) RunChild(child_main, pipe_fds[1], options);
  close(pipe_fds[1]);
  if (pid_ < 0) ThrowStartFailure(fork_error);
  output_fd_ = pipe_fds[0];
  if (options.start_stopped) UpdateStatus(WUNTRACED);
}

void Subprocess::CheckExecResult() {
  int error = 0;
  const bool failed = ReadAll(output_fd_, &error, sizeof error);
  close(std::exchange(output_fd_, -1));
  if (!failed) return;
  Wait();
  throw ExecError("cannot run " + program_ + ": " + std::strerror(error));
}

void Subprocess::Resume() {
  SendSignal(SIGCONT);
  if (!program_.empty()) CheckExecResult();
}

void Subprocess::SendSignal(int signal) const {
  if (!wait_status_) kill(pid_, signal);
}

std::string Subprocess::ReadOutput() {
  std::string output;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(output_fd_, buffer.data(), buffer.size()));
    if (size <= 0) break;
    output.append(buffer.data(), size);
  }
  close(std::exchange(output_fd_, -1));
  return output;
}

int Subprocess::Wait() {
  UpdateStatus(0);
  return wait_status_.value_or(0);
}

std::optional<int> Subprocess::TryWait() {
  UpdateStatus(WNOHANG);
  return wait_status_;
}

void Subprocess::UpdateStatus(int waitpid_flags) {
  if (wait_status_) return;
  int status = 0;
  const pid_t result = TEMP_FAILURE_RETRY(waitpid(pid_, &status, waitpid_flags));
  if (result != 0 && !WIFSTOPPED(status)) wait_status_ = status;
}

}  // namespace lifeline::tools

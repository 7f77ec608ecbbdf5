#include "tools/support/subprocess.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/support/command.h"
#include "tools/support/file_io.h"

namespace lifeline::tools {
namespace {

class SubprocessTest : public testing::Test {
 protected:
  // Runs a shell script, and returns its standard output.
  std::string RunScript(const std::string& script, SubprocessOptions options) {
    options.stdout_fd = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    EXPECT_EQ(Subprocess({"/bin/sh", "-c", script}, options).Wait(), 0);
    close(options.stdout_fd);
    return test::ReadFile(path_);
  }

  test::TemporaryDirectory directory_;
  std::string path_ = directory_ / "output";
};

TEST_F(SubprocessTest, ReturnsTheExitStatusEvenIfSigchldWasIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  Subprocess child({"sh", "-c", "exit 3"}, {});
  EXPECT_EQ(child.Wait(), W_EXITCODE(3, 0));
  EXPECT_EQ(child.TryWait(), W_EXITCODE(3, 0));
}

TEST_F(SubprocessTest, ReportsACommandThatCannotBeExecuted) {
  try {
    const Subprocess child({"/no/such/program", "argument", "argument"}, {});
    FAIL() << "no exception was thrown";
  } catch (const ExecError& error) {
    EXPECT_STREQ(error.what(), "cannot run /no/such/program: No such file or directory");
  }
}

TEST_F(SubprocessTest, SetsTheEnvironmentAndWorkingDirectory) {
  setenv("SUBPROCESS_A", "inherited", 1);
  setenv("SUBPROCESS_B", "inherited", 1);
  const std::string script = "echo $SUBPROCESS_A,$SUBPROCESS_B";
  SubprocessOptions options = {.environment = {{"SUBPROCESS_B", "set"}}};
  EXPECT_EQ(RunScript(script, options), "inherited,set\n");
  options.inherit_environment = false;
  EXPECT_EQ(RunScript(script, options), ",set\n");
  EXPECT_EQ(RunScript("pwd -P", {.working_directory = "/"}), "/\n");
}

TEST_F(SubprocessTest, ReadsMoreOutputThanAPipeHolds) {
  const std::string text(1 << 20, 'x');
  Subprocess child([&](int fd) { return WriteAll(fd, text.data(), text.size()) ? 7 : 1; }, {});
  EXPECT_TRUE(child.ReadOutput() == text);
  EXPECT_EQ(child.Wait(), W_EXITCODE(7, 0));
}

TEST_F(SubprocessTest, StoppedChildRunsItsCommandOnlyAfterResume) {
  Subprocess child({"sh", "-c", "exit 4"}, {.start_stopped = true});
  const std::string executable = "/proc/" + std::to_string(child.pid()) + "/exe";
  EXPECT_TRUE(std::filesystem::equivalent(executable, "/proc/self/exe"));
  EXPECT_FALSE(child.TryWait());
  child.Resume();
  EXPECT_EQ(child.Wait(), W_EXITCODE(4, 0));
}

TEST_F(SubprocessTest, DestructorKillsAndReapsTheChild) {
  const pid_t pid = Subprocess({"sh", "-c", "exec sleep 600"}, {}).pid();
  EXPECT_EQ(waitpid(pid, nullptr, WNOHANG), -1);
}

TEST_F(SubprocessTest, DetachedChildOutlivesTheObjectInItsOwnProcessGroup) {
  const pid_t pid = Subprocess({"sh", "-c", "exec sleep 600"}, {.detached = true}).pid();
  EXPECT_EQ(getpgid(pid), pid);
  kill(pid, SIGTERM);
  int status = 0;
  ASSERT_EQ(waitpid(pid, &status, 0), pid);
  EXPECT_EQ(status, W_EXITCODE(0, SIGTERM));
}

TEST_F(SubprocessTest, AppliesTheSignalOptions) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  const auto check_signals = [](int) {
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, nullptr, &blocked);
    if (death_signal != SIGKILL) return 1;
    if (sigismember(&blocked, SIGUSR1) != 1) return 2;
    return std::signal(SIGUSR2, SIG_DFL) == SIG_DFL ? 0 : 3;
  };
  std::signal(SIGUSR2, SIG_IGN);
  Subprocess child(
      check_signals,
      {.kill_on_parent_exit = true, .signal_mask = mask, .default_signals = {SIGUSR2}});
  std::signal(SIGUSR2, SIG_DFL);
  EXPECT_EQ(child.Wait(), 0);
}

}  // namespace
}  // namespace lifeline::tools

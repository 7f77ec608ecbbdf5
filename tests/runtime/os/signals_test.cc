// How the heap's SIGBUS handler coexists with a program's own signals and handlers.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <future>

#include "lifeline/diagnostics.h"
#include "tests/runtime/os/host_program.h"
#include "tests/support/command.h"

namespace lifeline::test {
namespace {

using Signals = WithUserfaultfd;

constexpr int kKilledBySigbus = 128 + SIGBUS;

// Raises a SIGBUS that is not the heap's, by reading beyond the end of a mapped file.
void RaiseFileSigbus() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const void* const page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  std::ignore = *static_cast<const volatile char*>(page) == 0;
}

// A SIGBUS handler that appends `kName` to `handler_log`, which the parent process shares, and then
// forwards the signal to the previous handler.
template <char kName>
struct CrashReporter {
  static void Install(int flags = 0) {
    struct sigaction action{};
    action.sa_sigaction = Handle;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(SIGBUS, &action, &previous);
    chains = flags == 0;
  }
  static void Uninstall() { sigaction(SIGBUS, &previous, nullptr); }
  static void Handle(int signal, siginfo_t* info, void* context);

  static inline struct sigaction previous{};
  static inline bool chains = false;
};

char* handler_log = nullptr;

template <char kName>
void CrashReporter<kName>::Handle(int signal, siginfo_t* info, void* context) {
  const size_t length = std::strlen(handler_log);
  if (length == 20) _exit(1);
  handler_log[length] = kName;
  if (!chains) return;
  if ((previous.sa_flags & SA_SIGINFO) != 0) return previous.sa_sigaction(signal, info, context);
  Uninstall();
}

// Runs `body` in a child that then raises a real SIGBUS. Returns the names of the crash reporters
// that received a signal, in order.
std::string ListHandlersThatSeeCrash(const std::function<void(HostProgram&)>& body,
                                     bool crashes_in_body = false) {
  constexpr size_t kSurvivedFlagIndex = 100;
  handler_log = static_cast<char*>(
      mmap(nullptr, PageSize(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const int status = RunInChild([&] {
    std::signal(SIGBUS, SIG_DFL);
    HostProgram host;
    body(host);
    host.CompactAndVerify();
    handler_log[kSurvivedFlagIndex] = 1;
    if (host.heap.statistics().faults != 0 && !::testing::Test::HasFailure()) RaiseFileSigbus();
  });
  EXPECT_EQ(handler_log[kSurvivedFlagIndex] == 0, crashes_in_body);
  EXPECT_EQ(status, kKilledBySigbus);
  const std::string seen = handler_log;
  munmap(handler_log, PageSize());
  return seen;
}

TEST_F(Signals, ARealSigbusStillCrashes) {
  EXPECT_EQ(ListHandlersThatSeeCrash([](HostProgram& /*host*/) {}), "");
  EXPECT_EQ(ListHandlersThatSeeCrash([](HostProgram& /*host*/) { std::signal(SIGBUS, SIG_IGN); }),
            "");
  EXPECT_EQ(ListHandlersThatSeeCrash(
                [](HostProgram& host) { host.RunDuringCompaction(RaiseFileSigbus); }, true),
            "");
}

TEST_F(Signals, HandlersInstalledBeforeAndAfterOursEachSeeOnlyTheCrash) {
  const std::string seen = ListHandlersThatSeeCrash([](HostProgram& host) {
    CrashReporter<'a'>::Install();
    host.CompactAndVerify();
    CrashReporter<'b'>::Install();
    host.CompactAndVerify();
    CrashReporter<'c'>::Install();
  });
  EXPECT_EQ(seen, "cba");
}

TEST_F(Signals, AHandlerThatReinstallsItselfCausesNoCycle) {
  const std::string seen = ListHandlersThatSeeCrash([](HostProgram& host) {
    host.CompactAndVerify();
    for (int i = 0; i < 3; ++i) {
      CrashReporter<'a'>::Install();
      host.CompactAndVerify();
    }
  });
  EXPECT_EQ(seen, "a");
}

TEST_F(Signals, AnUninstalledHandlerIsNotCalled) {
  const std::string seen = ListHandlersThatSeeCrash([](HostProgram& host) {
    host.CompactAndVerify();
    CrashReporter<'a'>::Install();
    host.CompactAndVerify();
    CrashReporter<'a'>::Uninstall();
  });
  EXPECT_EQ(seen, "");
}

TEST_F(Signals, OurHandlerCanBeSavedAndRestoredWithSignal) {
  const std::string seen = ListHandlersThatSeeCrash([](HostProgram& host) {
    CrashReporter<'a'>::Install();
    host.CompactAndVerify();
    std::signal(SIGBUS, std::signal(SIGBUS, SIG_IGN));
  });
  EXPECT_EQ(seen, "a");
}

TEST_F(Signals, AnActionOptionalMemoryErrorCanBeIgnored) {
  const int status = RunInChild([] {
    std::signal(SIGBUS, SIG_IGN);
    HostProgram().CompactAndVerify();
    siginfo_t warning{};
    warning.si_code = BUS_MCEERR_AO;
    EXPECT_EQ(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGBUS, &warning), 0);
  });
  EXPECT_EQ(status, 0);
}

TEST_F(Signals, AOneShotHandlerRunsOnce) {
  EXPECT_EQ(ListHandlersThatSeeCrash(
                [](HostProgram& /*host*/) { CrashReporter<'a'>::Install(SA_RESETHAND); }),
            "a");
}

void BlockAllSignals() {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

TEST_F(Signals, AThreadMayBlockThemBeforeOrAfterItAttaches) {
  const int status = RunInChild([] {
    BlockAllSignals();
    HostProgram host;
    host.CompactAndVerify();
    BlockAllSignals();
    host.CompactAndVerify();
  });
  EXPECT_EQ(status, 0);
}

TEST(ProgramSignals, NeverGoToTheCollectorsThread) {
  const int status = RunInChild([] {
    HostProgram host;
    host.CompactAndVerify();
    // If any thread had SIGTERM unblocked, it would receive the signal and the process would die.
    BlockAllSignals();
    kill(getpid(), SIGTERM);
    host.CompactAndVerify();
    sigset_t pending;
    sigpending(&pending);
    EXPECT_EQ(sigismember(&pending, SIGTERM), 1);
  });
  EXPECT_EQ(status, 0);
}

TEST(ProgramSignals, OnlySigquitGoesToItsCatchersThread) {
  const int status = RunInChild([] {
    std::promise<void> called;
    const SigquitCatcher catcher([&] { called.set_value(); });
    BlockAllSignals();
    kill(getpid(), SIGTERM);
    kill(getpid(), SIGQUIT);
    called.get_future().wait();
  });
  EXPECT_EQ(status, 0);
}

TEST(ProgramSignals, AChildReplacesTheSigquitCatcherThatItInherits) {
  std::optional<SigquitCatcher> catcher(std::in_place, [] {});
  const int status = RunInChild([&] {
    // The heap's thread reuses the stack, and so the pthread_t, of the parent's catcher thread.
    const Heap heap(MakeSmallHeapOptions("cmc"));
    std::promise<void> called;
    catcher.emplace([&] { called.set_value(); });
    raise(SIGQUIT);
    called.get_future().wait();
    catcher.reset();
  });
  EXPECT_EQ(status, 0);
}

void* CompactOnSmallStack(void* alternate) {
  std::vector<char> memory(sysconf(_SC_SIGSTKSZ));
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  stack_t before{};
  if (alternate != nullptr) sigaltstack(&stack, &before);
  for (const Options& options : MakeSlidingAndEvacuatingOptions())
    std::make_unique<HostProgram>(options)->CompactAndVerify();
  if (alternate != nullptr) {
    EXPECT_LT(std::ranges::count(memory, 0), std::ssize(memory));
    sigaltstack(&before, nullptr);
  }
  return nullptr;
}

TEST_F(Signals, FaultsAreServedOnSmallAndAlternateStacks) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, std::max<size_t>(PTHREAD_STACK_MIN, 32 * kKiB));
  for (void* const alternate : {static_cast<void*>(nullptr), static_cast<void*>(&small)}) {
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &small, CompactOnSmallStack, alternate), 0);
    pthread_join(thread, nullptr);
  }
  pthread_attr_destroy(&small);
}

// The last test runs these two under gdb.
TEST(DISABLED_Debuggee, ByDefault) { HostProgram().CompactAndVerify(); }

TEST(DISABLED_Debuggee, WithFaultsAndACrash) {
  HostProgram(MakeSmallHeapOptions("cmc", "copy")).CompactAndVerify();
  std::puts("exercised");
  std::fflush(stdout);
  RaiseFileSigbus();
}

std::string RunUnderGdb(const std::string& debuggee, const std::vector<std::string>& commands) {
  std::vector<std::string> arguments = {"gdb", "-nx", "-batch", "-readnever"};
  for (const std::string& command : commands) arguments.insert(arguments.end(), {"-ex", command});
  arguments.insert(arguments.end(),
                   {"--args", std::filesystem::read_symlink("/proc/self/exe"),
                    "--gtest_also_run_disabled_tests", "--gtest_filter=*." + debuggee});
  return RunCommand(arguments).out;
}

TEST_F(Signals, GdbStopsOnlyAtARealSigbus) {
  const std::string default_output = RunUnderGdb("ByDefault", {"run"});
  if (!default_output.contains("[ RUN")) GTEST_SKIP() << "gdb cannot run programs here";
  EXPECT_TRUE(default_output.contains("[       OK ]")) << default_output;

  const std::string with_breakpoint = RunUnderGdb(
      "WithFaultsAndACrash", {"handle SIGBUS nostop noprint", "break lifeline_real_sigbus", "run"});
  EXPECT_NE(with_breakpoint.find("hit Breakpoint 1", with_breakpoint.find("exercised")),
            std::string::npos)
      << with_breakpoint;
}

}  // namespace
}  // namespace lifeline::test

#include <gtest/gtest.h>
#include <linux/capability.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "bpf/flush_counts.h"
#include "bpf/latency.h"
#include "tests/support/command.h"

namespace lifeline::test {
namespace {

using Json = nlohmann::json;

const std::string kFaultMaker = LIFELINE_BUILD_DIR "/tests/tools/commands/fault_maker";

bool HasCapability(int capability) {
  const std::string status = ReadFile("/proc/self/status");
  const std::string key = "CapEff:";
  const uint64_t effective = std::stoull(status.substr(status.find(key) + key.size()), nullptr, 16);
  return (effective >> capability & 1) != 0;
}

class ProbeTest : public testing::Test {
 protected:
  // The tests skip only if the machine lacks what docs/probe.md requires. That is determined
  // without `lifeline probe`, so that a failure of the command fails the tests.
  void SetUp() override {
    if (!HasCapability(CAP_BPF) || !HasCapability(CAP_PERFMON)) {
      GTEST_SKIP() << "the process lacks CAP_BPF or CAP_PERFMON";
    }
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) GTEST_SKIP() << "the kernel has no BTF";
    if (RunCommand({kFaultMaker, "1", "0"}).status == 1) GTEST_SKIP() << "no userfaultfd";
  }

  static Json RunProbe(std::vector<std::string> command) {
    command.insert(command.begin(), {kLifeline, "probe", "--json", "--"});
    const CommandResult result = RunCommand(command);
    EXPECT_EQ(result.status, 0) << result.err;
    return Json::parse(result.out);
  }
};

TEST_F(ProbeTest, CountsEveryFaultIoctlAndPageOnEveryThread) {
  const Json report = RunProbe({kFaultMaker, "500", "0"});
  EXPECT_EQ(report["faults"], 1000);
  EXPECT_EQ(report["ioctls"], 1003);
  EXPECT_EQ(report["ioctls_by_kind"]["copy"]["pages"], 2000);
  EXPECT_EQ(report["ioctls_by_kind"]["register"]["pages"], 2000);
  const Json& phases = report["fault_latency"];
  EXPECT_EQ(phases["total"]["timed"].get<int>() + report["lost_events"].get<int>(), 1000);
  const auto total = [&](const char* phase) { return phases[phase]["total_us"].get<double>(); };
  EXPECT_GT(total("ioctl"), 0);
  EXPECT_NEAR(total("delivery") + total("handler") + total("ioctl"), total("total"), 0.01);
}

TEST_F(ProbeTest, ShowsADelayInTheHandlerAfterANestedSignal) {
  const Json report = RunProbe({kFaultMaker, "10", "3000"});
  EXPECT_EQ(report["faults"], 20);
  EXPECT_GT(report["fault_latency"]["handler"]["p50_us"], 2950);
  EXPECT_GT(report["fault_p50_us"], 2950);
}

TEST_F(ProbeTest, IgnoresOtherProcesses) {
  const Json report = RunProbe({"sh", "-c", "\"$0\" 10 0; true", kFaultMaker});
  EXPECT_EQ(report["faults"], 0);
  EXPECT_EQ(report["ioctls"], 0);
}

TEST_F(ProbeTest, AttachesToARunningProcess) {
  const TemporaryDirectory directory;
  // The target blocks on a FIFO until probe prints the line that says it is attached.
  const char* script = R"(mkfifo "$2"; (exec <"$2"; read -r _; exec "$1" 10 0 >/dev/null) &
                          exec "$0" probe --json --pid $! 2>"$2")";
  const CommandResult result =
      RunCommand({"sh", "-c", script, kLifeline, kFaultMaker, directory / "pipe"});
  EXPECT_EQ(Json::parse(result.out)["faults"], 20);
}

TEST_F(ProbeTest, WorksInAPidNamespaceWithAnOuterProc) {
  if (RunCommand({"unshare", "-pf", "--mount-proc", "true"}).status != 0) {
    GTEST_SKIP() << "cannot make a pid namespace";
  }
  const CommandResult result =
      RunCommand({"unshare", "-pf", "--mount-proc", "unshare", "-pf", kLifeline, "probe", "--json",
                  "--", kFaultMaker, "10", "0"});
  EXPECT_EQ(Json::parse(result.out)["faults"], 20);
}

TEST_F(ProbeTest, DoesNotForwardTheTerminalsSigint) {
  // The command receives the terminal's SIGINT while probe is stopped. Forwarded signals arrive in
  // order, so a duplicate SIGINT would arrive before the SIGTERM. When probe continues, both
  // signals are pending for it, and it must not lose the SIGTERM.
  const char* command = R"(
import os, signal as s
s.pthread_sigmask(s.SIG_BLOCK, [s.SIGINT, s.SIGTERM])
os.kill(os.getppid(), s.SIGSTOP)
print('ready', flush=True)
s.sigwait([s.SIGINT])
os.kill(os.getppid(), s.SIGTERM)
os.kill(os.getppid(), s.SIGCONT)
s.alarm(20)
print('then', s.sigwait([s.SIGINT, s.SIGTERM]).name)
)";
  const char* terminal = R"(
import os, pty, sys
pid, fd = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
lines = open(fd)
lines.readline()
os.write(fd, b'\x03')
print(lines.readline())
os.waitpid(pid, 0)
)";
  const CommandResult result = RunCommand({"/usr/bin/python3", "-c", terminal, kLifeline, "probe",
                                           "--", "/usr/bin/python3", "-c", command});
  EXPECT_TRUE(result.out.contains("then SIGTERM")) << result.out << result.err;
}

TEST_F(ProbeTest, ReportsCommandFailureWhenSigchldIsIgnored) {
  const CommandResult result =
      RunCommand({"env", "--ignore-signal=CHLD", kLifeline, "probe", "--", "sh", "-c", "exit 3"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(result.err.contains("status 3"));
}

TEST_F(ProbeTest, ReportsACommandThatCannotBeExecuted) {
  const CommandResult result = RunCommand({kLifeline, "probe", "--", "/no/such/program"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(result.err.contains("cannot run /no/such/program")) << result.err;
  EXPECT_TRUE(result.err.contains("status 127")) << result.err;
}

TEST(ProbeUsageTest, NamesTheMissingPrivilege) {
  std::vector<std::string> command = {kLifeline, "probe", "--", "true"};
  if (geteuid() == 0)
    command.insert(command.begin(), {"setpriv", "--bounding-set=-all", "--inh-caps=-all"});
  const CommandResult result = RunCommand(command);
  if (result.err.starts_with("setpriv")) GTEST_SKIP() << result.err;
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(result.err.contains("CAP_BPF and CAP_PERFMON")) << result.err;
}

TEST(ProbeUsageTest, RequiresACommandOrPid) {
  EXPECT_EQ(RunCommand({kLifeline, "probe"}).status, 2);
}

TEST(LatencyTest, ReadsPercentilesFromBuckets) {
  Histogram histogram = {};
  histogram.buckets[6 * kSubBuckets] = 99;      // From 1,024 ns, 32 ns wide.
  histogram.buckets[8 * kSubBuckets + 16] = 1;  // From 6,144 ns, 128 ns wide.
  const bpf::Latency latency(histogram);
  EXPECT_DOUBLE_EQ(latency.p99_us, 1.040);
  EXPECT_DOUBLE_EQ(latency.max_us, 6.208);
  ASSERT_EQ(latency.octaves.size(), 3);
  EXPECT_EQ(latency.octaves[1].count, 0);
}

TEST(FlushCounts, NameWhatTheirSourceCannotSee) {
  const auto counters = std::make_unique<Counters>();
  counters->flushes[kFlushSent] = 7;
  EXPECT_EQ(bpf::FormatFlushCounts(*counters, bpf::FlushSource::kTracepoint),
            "TLB flushes: task_switch 0 ipis_received 0 local 0 local_mm 0 ipis_sent 7");
  EXPECT_EQ(bpf::FormatFlushCounts(*counters, bpf::FlushSource::kSinglePageKprobe),
            "TLB flushes: single_page 0\n"
            "Flushes of a range, which a batched move makes, are not counted on this kernel.");
  EXPECT_TRUE(bpf::GetFlushCounts(*counters, bpf::FlushSource::kNone).empty());
}

}  // namespace
}  // namespace lifeline::test

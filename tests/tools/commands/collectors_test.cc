// Runs each kind of input under every collector.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/expected_movers.h"
#include "tests/tools/commands/run_lifeline.h"
#include "tools/inputs/workloads/workload_registry.h"

namespace lifeline::test {
namespace {

const std::string kRecordedTrace = LIFELINE_SOURCE_DIR "/tests/data/sample.trace";

// Runs `input` under every collector. The page movers are used in rotation, starting at index
// `first_mover`, so that over several inputs each collector runs with each mover.
void ExpectSameChecksumUnderEveryCollector(const Arguments& input, size_t first_mover) {
  const Arguments movers = GetExpectedMovers();
  std::string expected;
  for (const CollectorInfo& collector : Collectors()) {
    const Arguments command = Arguments{"run",         "--heap",
                                        "3x",          "--rate",
                                        "max",         "--verify",
                                        "--collector", std::string(collector.name),
                                        "--mover",     movers[first_mover++ % movers.size()]} +
                              input;
    SCOPED_TRACE(testing::PrintToString(command));
    const ParsedReport result = RunAndParseReport(command);
    if (expected.empty()) expected = result.strings.at("checksum");
    EXPECT_EQ(result.strings.at("checksum"), expected);
    EXPECT_GT(result["gc_count"], 0);
  }
}

class ThreadCountTest : public testing::TestWithParam<int> {};

TEST_P(ThreadCountTest, EveryCollectorEndsAWorkloadWithTheSameChecksum) {
  size_t first_mover = 0;
  for (const auto& workload : workloads::GetWorkloads()) {
    ExpectSameChecksumUnderEveryCollector(
        {std::string(workload.name), "--scale", "0.01", "--length", "3M", "--threads",
         std::to_string(GetParam())},
        first_mover++);
  }
}

INSTANTIATE_TEST_SUITE_P(OneAndEight, ThreadCountTest, testing::Values(1, 8));

TEST(RecordedTrace, EndsWithTheSameChecksumUnderEveryCollector) {
  ExpectSameChecksumUnderEveryCollector({kRecordedTrace, "--length", "15M"}, 0);
}

TEST(RecordedTrace, EndsWithTheSameChecksumUnderAnyScheduleOfEightThreads) {
  const Arguments run = {"run",    kRecordedTrace, "--threads", "8",
                         "--heap", "1.3x",         "--length",  "3M"};
  const ParsedReport concurrent = RunAndParseReport(run + Arguments{"--rate", "max", "--verify"});
  EXPECT_GT(concurrent["gc_count"], 0);
  EXPECT_EQ(concurrent.strings.at("checksum"),
            RunAndParseReport(run + Arguments{"--deterministic", "--collector", "cmc"})
                .strings.at("checksum"));
}

TEST(Workloads, ReportPeakLiveBytesThatMatchTheMinimumHeap) {
  for (const auto& workload : workloads::GetWorkloads()) {
    SCOPED_TRACE(workload.name);
    const Arguments run = {"run", std::string(workload.name), "--collector", "cmc", "--scale",
                           "0.2", "--deterministic",          "--length",    "4M",  "--heap"};
    const ParsedReport result = RunAndParseReport(run + Arguments{"1.08x"});
    EXPECT_LE(result["final_live_bytes"], result["peak_live_bytes"]);
    ExpectCommandFailure(run + Arguments{"0.95x"}, 1, "out of memory");
  }
}

TEST(Workloads, ReportAllocatedBytesThatMatchTheTlabBytes) {
  for (const auto& workload : workloads::GetWorkloads()) {
    const ParsedReport result =
        RunAndParseReport({"run", std::string(workload.name), "--collector", "cmc", "--scale",
                           "0.125", "--heap", "64M", "--length", "20M", "--deterministic"});
    EXPECT_NEAR(result["allocated_bytes"] / result["tlab_bytes"], 1, 0.03) << workload.name;
  }
}

TEST(RecordedTrace, ReplaysWithinThreePercentOfItsLiveBytes) {
  const ParsedReport result =
      RunAndParseReport({"run", kRecordedTrace, "--rate", "max", "--verify"});
  EXPECT_LE(result["live_bytes_error"], 0.03);
}

TEST(LifelinePaper, IssuesUffdioMoveCallsThatStraceRecords) {
  if (!IsMoverExpected("move")) GTEST_SKIP() << "no UFFDIO_MOVE";
  if (RunCommand({"strace", "true"}).status != 0) GTEST_SKIP() << "strace cannot trace here";
  const TemporaryDirectory directory;
  const CommandResult command_result = RunCommand({"strace",      "-f",
                                                   "-X",          "raw",
                                                   "-e",          "trace=ioctl",
                                                   "-o",          directory / "calls",
                                                   kLifeline,     "run",
                                                   "interleaved", "--scale",
                                                   "0.1",         "--length",
                                                   "16M",         "--deterministic",
                                                   "--collector", "lifeline-paper",
                                                   "--mover",     "move"});
  ASSERT_EQ(command_result.status, 0) << command_result.err;
  std::istringstream calls(ReadFile(directory / "calls"));
  int moves = 0;
  for (std::string call; std::getline(calls, call);) {
    // 0xc028aa05 is UFFDIO_MOVE.
    if (call.contains("0xc028aa05") && call.ends_with("= 0")) ++moves;
  }
  EXPECT_GT(moves, 10);  // The probe at start-up makes fewer calls than this.
}

}  // namespace
}  // namespace lifeline::test

#include <gtest/gtest.h>
#include <unistd.h>

#include "lifeline/error.h"
#include "lifeline/statistics.h"
#include "tests/tools/commands/run_lifeline.h"
#include "tools/commands/run/run_request.h"
#include "tools/harness/worker_context.h"

namespace lifeline::test {
namespace {

const Arguments kSmallRunArguments = {"interleaved", "--scale", "0.05",
                                      "--length",    "8M",      "--deterministic"};

TEST(RunCommand, PrintsEveryDocumentedKeyAndCounter) {
  const ParsedReport result = RunAndParseReport(Arguments{"run"} + kSmallRunArguments);
  for (const char* key : {"collector", "mover", "page_size", "heap_limit_bytes", "peak_live_bytes",
                          "allocated_bytes", "gc_cpu_ms", "stall_ms", "pause_p99_ms",
                          "pause_max_ms", "cpu_ms", "wall_ms", "peak_rss_bytes", "checksum"}) {
    EXPECT_TRUE(result.Contains(key)) << key;
  }
  for (const Counter& counter : kCounters) EXPECT_TRUE(result.Contains(std::string(counter.name)));
  EXPECT_EQ(result.strings.at("collector"), "lifeline");
  EXPECT_EQ(result["heap_limit_bytes"], 2 * result["peak_live_bytes"]);
  EXPECT_GT(result["peak_rss_bytes"], result["final_live_bytes"]);
  EXPECT_GE(result["allocated_bytes"], 8 * kMiB);
}

TEST(RunCommand, PrintsARecordOfEachCollectionAndFrame) {
  const ParsedReport result =
      RunAndParseReport({"run", "scroll", "--scale", "0.05", "--rate", "max", "--cycles"});
  EXPECT_GT(result["gc_count"], 0);
  EXPECT_EQ(result["cycles"], result["gc_count"]);
  EXPECT_EQ(result["frames"], result["frame_count"]);
}

TEST(RunCommand, ListsEveryHeapOptionInItsHelp) {
  const std::string help = RunCommand({kLifeline, "run", "--help"}).out;
  for (const OptionInfo& option : OptionTable()) {
    EXPECT_TRUE(help.contains("--" + std::string(option.name))) << option.name;
  }
}

TEST(RunCommand, PassesOptionsToTheHeap) {
  const Arguments paper = Arguments{"run", "--collector", "cmc-remap"} + kSmallRunArguments;
  EXPECT_LT(RunAndParseReport(paper + Arguments{"--remap-threshold", "0.6"})["bytes_copied"],
            RunAndParseReport(paper + Arguments{"--remap-threshold", "0.99"})["bytes_copied"]);
  const Arguments small = Arguments{"run"} + kSmallRunArguments;
  EXPECT_EQ(RunAndParseReport(small + Arguments{"--heap-limit", "8M"})["heap_limit_bytes"],
            8 * kMiB);
}

TEST(RunCommand, NeverAllocatesFasterThanItsRate) {
  // 8 MB at 80 MB/s takes 100 ms, but the last 256 KB may be allocated without a sleep.
  EXPECT_GT(RunAndParseReport(Arguments{"run", "--rate", "80M"} + kSmallRunArguments)["wall_ms"],
            95);
}

TEST(RunCommand, RepeatsItsCountsWhenDeterministicOnSeveralThreads) {
  const Arguments command =
      Arguments{"run", "splay", "scroll", "--threads", "2", "--collector", "cmc-gen"} +
      kSmallRunArguments;
  const ParsedReport first = RunAndParseReport(command);
  const ParsedReport second = RunAndParseReport(command);
  EXPECT_GT(first["bytes_copied"], 0);
  for (const char* key : {"gc_count", "bytes_copied", "bytes_remapped", "bytes_kept"}) {
    EXPECT_EQ(first[key], second[key]) << key;
  }
}

TEST(RunCommand, RejectsInvalidArgumentsWithStatusTwo) {
  ExpectCommandFailure({"run"}, 2, "INPUT");
  ExpectCommandFailure({"run", "splay", "--collector", "g1"}, 2, "cmc-gen");
  ExpectCommandFailure({"run", "splay", "--mover", "truck"}, 2, "stw");
  ExpectCommandFailure({"run", "splay", "--heap", "big"}, 2, "--heap");
  ExpectCommandFailure({"run", "splay", "--heap", "1000x"}, 2, "maximum heap limit");
  ExpectCommandFailure({"run", "splay", "--heap", "2x", "--heap-limit", "80M"}, 2, "--heap-limit");
  ExpectCommandFailure({"run", "splay", "--rate", "200"}, 2, "unit");
  ExpectCommandFailure({"run", "splay", "--threads", "0"}, 2, "--threads");
  ExpectCommandFailure({"run", "splay", "--scale", "nan"}, 2, "--scale");
  ExpectCommandFailure({"run", "app.trace", "--scale", "2"}, 2, "--length");
  ExpectCommandFailure({"compare", "missing.trace", "--collectors", "cmc,g1"}, 2, "g1");
}

TEST(CommandLine, NamesTheOptionAndItsValueInAnError) {
  ExpectCommandFailure(
      {"run", "splay", "--heap", "2"}, 2,
      "--heap: '2' is 2 bytes, below the minimum of 256KB; write 2x for twice the live size");
  ExpectCommandFailure({"compare", "splay", "--heap", "4G"}, 2,
                       "--heap: '4G' is 4294967296 bytes, above the maximum");
  ExpectCommandFailure({"run", "splay", "--rate", "200"}, 2, "--rate: '200'");
  ExpectCommandFailure({"run", "splay", "--length", "length"}, 2, "--length: 'length'");
  ExpectCommandFailure({"run", "splay", "--churn", "fifo"}, 2, "--churn: 'fifo'");
  ExpectCommandFailure({"run", "splay", "--heap-limit", "2"}, 2, "--heap-limit: '2'");
  ExpectCommandFailure({"compare", "splay", "--collectors", "g1"}, 2,
                       "--collectors: unknown collector 'g1'");
  for (const std::string option : {"--skip", "--length"}) {
    ExpectCommandFailure({"record", "-o", "app.trace", option, "big", "--", "java"}, 2,
                         option + ": 'big'");
  }
}

TEST(RunCommand, ReportsOutOfMemoryWhenTheHeapIsTooSmall) {
  for (const char* input : {"splay", "gcbench", "scroll"}) {
    const Arguments small = {input, "--scale", "0.05", "--heap", "0.2x", "--rate", "max"};
    ExpectCommandFailure(Arguments{"run"} + small, 1, "raise --heap");
    ExpectCommandFailure(Arguments{"run", "--threads", "4", "--deterministic"} + small, 1,
                         "raise --heap");
    ExpectCommandFailure(Arguments{"compare", "--threads", "4"} + small, 1, "too small for cmc");
  }
}

TEST(CompareCommand, RunsTheCollectorsInTheOrderGiven) {
  const auto results = RunAndParseReports(Arguments{"compare", "--collectors", "lifeline, cmc"} +
                                          kSmallRunArguments);
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[0].strings.at("collector"), "lifeline");
  EXPECT_EQ(results[1].strings.at("collector"), "cmc");
  EXPECT_EQ(results[1]["bytes_copied"], RunAndParseReport(Arguments{"run", "--collector", "cmc"} +
                                                          kSmallRunArguments)["bytes_copied"]);
}

TEST(CompareCommand, PrintsOneTableWithRatiosToTheFirst) {
  const std::string table =
      RunCommand(Arguments{kLifeline, "compare", "--collectors", "cmc,cmc"} + kSmallRunArguments)
          .out;
  EXPECT_TRUE(table.starts_with("interleaved (synthetic)")) << table;
  const size_t row = table.find("copied, MB");
  ASSERT_NE(row, std::string::npos);
  EXPECT_TRUE(table.substr(row, table.find('\n', row) - row).ends_with(" 1.00x")) << table;
}

TEST(DoctorCommand, ReportsTheMoverThatARunUses) {
  const ParsedReport doctor = RunAndParseReport({"doctor"});
  EXPECT_EQ(doctor["page_size"], getpagesize());
  EXPECT_EQ(doctor.strings.at("mover"),
            RunAndParseReport(Arguments{"run", "--collector", "cmc"} + kSmallRunArguments)
                .strings.at("mover"));
}

TEST(HeapSize, ParsesMultiplesAndSizesInAnySpelling) {
  for (const char* text : {"2x", "2X", " 2 x\r", "2.0x", "2×", "80m", "80MB", "80 MiB"}) {
    EXPECT_EQ(tools::HeapSize::Parse(text).ComputeLimitBytes(40 * kMiB), 80 * kMiB) << text;
  }
  for (const char* text : {"", "x", "0x", "-2x", "1,5x", "nanx", "infx", "2xx"}) {
    EXPECT_THROW(tools::HeapSize::Parse(text), UsageError) << text;
  }
}

TEST(ParseRate, AcceptsSizesPerSecondAndMax) {
  for (const char* text : {"200M", "200 MB/s", "200mib/S"}) {
    EXPECT_EQ(tools::ParseRate(text), 200 * kMiB) << text;
  }
  EXPECT_EQ(tools::ParseRate("MAX"), tools::kUnlimited);
}

}  // namespace
}  // namespace lifeline::test

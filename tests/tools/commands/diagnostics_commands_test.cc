// Tests the diagnostics, heap dumps as input and the HTML page through `run` and `compare`.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/command.h"
#include "tests/support/dump_builder.h"
#include "tools/formats/hprof/dump.h"
#include "tools/inputs/churn/churn_plan.h"

namespace lifeline::test {
namespace {

using Json = nlohmann::json;

size_t CountOccurrences(const std::string& text, const std::string& substring) {
  size_t count = 0;
  for (size_t index = text.find(substring); index != text.npos;
       index = text.find(substring, index + 1))
    ++count;
  return count;
}

// Returns a dump in which a zygote object refers to an array of `records` objects. Each record owns
// a byte array, and all of them refer to one shared object.
std::string BuildTableDump(uint64_t records) {
  DumpBuilder dump(4);
  dump.AddClass(1, "Record", 0, {{"shared", DumpBuilder::kObject}, {"data", DumpBuilder::kObject}});
  std::vector<uint64_t> table;
  for (uint64_t id = 100; id < 100 + 2 * records; id += 2) {
    dump.AddInstance(id, 1, dump.EncodeId(2) + dump.EncodeId(id + 1));
    dump.AddByteArray(id + 1, 100);
    table.push_back(id);
  }
  dump.AddByteArray(2, 4);
  dump.AddByteArray(6, 5000);  // Garbage.
  dump.AddObjectArray(3, 1, table);
  dump.BeginHeap("zygote");
  dump.AddObjectArray(4, 1, {3, 5});
  dump.AddByteArray(5, 1'000'000);
  dump.AddRoot(0xff, 4);
  return dump.Finish();
}

class DiagnosticsCommandsTest : public testing::Test {
 protected:
  static CommandResult RunSuccessfully(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), kLifeline);
    CommandResult result = RunCommand(arguments);
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }
  std::string WriteDumpFile(const std::string& name) {
    WriteFile(directory_ / name, BuildTableDump(8000));
    return directory_ / name;
  }

  TemporaryDirectory directory_;
};

TEST_F(DiagnosticsCommandsTest, EveryDiagnosticAgreesWithTheReport) {
  const CommandResult result =
      RunSuccessfully({"run", "interleaved", "--scale=0.1", "--length=20M", "--deterministic",
                       "--json", "--log-gc", "--timings", "--sample-allocations", "--trace",
                       directory_ / "trace", "--heap-dump", directory_ / "dump"});
  const Json report = Json::parse(result.out);
  const size_t collections = report["gc_count"];
  ASSERT_GT(collections, 0);
  EXPECT_EQ(CountOccurrences(result.err, " GC freed "), collections);
  EXPECT_EQ(CountOccurrences(result.err, "\nTotal GC count: " + std::to_string(collections) + "\n"),
            1);
  const Json trace = Json::parse(ReadFile(directory_ / "trace"));
  uint64_t copied = 0;
  for (const Json& event : trace["traceEvents"]) copied += event["args"].value("bytes_copied", 0U);
  EXPECT_EQ(copied, report["bytes_copied"]);
  double sampled = 0;
  for (const Json& row : report["allocations"]) sampled += row["bytes"].get<double>();
  EXPECT_NEAR(sampled / report["allocated_bytes"].get<double>(), 1, 0.25);
  EXPECT_EQ(Json::parse(RunSuccessfully({"inspect", directory_ / "dump", "--json"}).out)["bytes"],
            report["final_live_bytes"]);
}

TEST_F(DiagnosticsCommandsTest, AFailedRunLeavesNoFile) {
  EXPECT_EQ(
      RunCommand({kLifeline, "run", "splay", "--heap=1M", "--trace", directory_ / "trace"}).status,
      1);
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

TEST_F(DiagnosticsCommandsTest, ChurnPlanDividesTheReachableAppObjectsIntoParts) {
  const tools::ChurnPlan plan(tools::hprof::ReadDump(WriteDumpFile("app.hprof")).graph);
  EXPECT_EQ(plan.parts.size(), 8000 + 1);  // The extra part is the class's static fields.
  EXPECT_EQ(plan.max_part_depth, 2);
  EXPECT_NEAR(plan.bytes, 8000 * (16 + 112 + 4), 128);
}

TEST_F(DiagnosticsCommandsTest, ComparesADumpUnderEveryChurnModel) {
  const Json reports = Json::parse(
      RunSuccessfully({"compare", WriteDumpFile("app.hprof"), "--collectors=cmc,cmc-remap",
                       "--length=12M", "--deterministic", "--verify", "--json"})
          .out);
  const Json& report = reports.at(1);
  EXPECT_EQ(report["modelled"], true);
  EXPECT_GT(report["replaceable_share"], 0.95);
  EXPECT_NEAR(report["final_live_bytes"].get<double>(), 8000 * (16 + 112 + 4), 256);
  // A page whose objects all die needs no copying, so a collector that remaps pages must copy less
  // when lifetimes follow allocation order.
  const Json& models = report["churn_models"];
  EXPECT_LT(2 * models["ordered"]["bytes_copied"].get<double>(),
            models["random"]["bytes_copied"].get<double>());
  EXPECT_EQ(report["churn_range"]["bytes_copied"][0], models["ordered"]["bytes_copied"]);
}

TEST_F(DiagnosticsCommandsTest, WritesASelfContainedPageAndEscapesTheInputPath) {
  const CommandResult result = RunSuccessfully(
      {"compare", WriteDumpFile("<script>\"&.hprof"), "--churn=random", "--collectors=cmc,lifeline",
       "--length=6M", "--deterministic", "--json", "--html", directory_ / "page.html"});
  EXPECT_FALSE(Json::parse(result.out)[0].contains("cycles"));
  const std::string page = ReadFile(directory_ / "page.html");
  EXPECT_EQ(CountOccurrences(page, "&lt;script&gt;&quot;&amp;.hprof"), 2);
  for (const char* absent : {"<script", "src=", "href=", "nan"})
    EXPECT_EQ(CountOccurrences(page, absent), 0) << absent;
  EXPECT_EQ(CountOccurrences(page, "<svg"), 2 + 2 * 2);
  EXPECT_EQ(CountOccurrences(page, "<table"), 1);
}

}  // namespace
}  // namespace lifeline::test

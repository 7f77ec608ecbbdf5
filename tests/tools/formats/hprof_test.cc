#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "lifeline/error.h"
#include "tests/support/command.h"
#include "tests/support/dump_builder.h"
#include "tools/commands/inspect/graph_summary.h"
#include "tools/formats/hprof/dump.h"

namespace lifeline::test {
namespace {

using Json = nlohmann::json;
using tools::hprof::IdIndex;

class HprofTest : public testing::Test {
 protected:
  CommandResult RunInspect(const std::string& bytes,
                           std::vector<std::string> options = {"--json"}) {
    WriteFile(path_, bytes);
    options.insert(options.begin(), {kLifeline, "inspect", path_});
    return RunCommand(options);
  }
  tools::GraphSummary SummarizeGraph(const std::string& bytes) {
    WriteFile(path_, bytes);
    return tools::SummarizeGraph(tools::hprof::ReadDump(path_).graph);
  }
  std::string GetReadError(const std::string& bytes) {
    try {
      SummarizeGraph(bytes);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }
  std::string CompressWithGzip(const std::string& bytes) {
    WriteFile(path_, bytes);
    return RunCommand({"gzip", "-c", path_}).out;
  }

  TemporaryDirectory directory_;
  std::string path_ = directory_ / "heap.hprof";
};

TEST_F(HprofTest, SummarizesEitherIdSizeInArtsSizes) {
  for (const int id_size : {4, 8}) {
    const Json report = Json::parse(RunInspect(BuildSmallDump(id_size)).out);
    EXPECT_EQ(report["objects"], 8);
    EXPECT_EQ(report["classes"], 4);
    EXPECT_EQ(report["bytes"], 32 + 4 * 24 + 2 * 112 + 16);
    EXPECT_EQ(report["reachable_objects"], 7);
    EXPECT_EQ(report["dangling_references"], 1);
    EXPECT_EQ(report["roots"], Json::parse(R"({"Java frame": 1})"));
    EXPECT_EQ(report["in_degree"]["2"], 1);
    EXPECT_EQ(report["out_degree"]["2"], 3);
    EXPECT_EQ(report["heaps"][1], Json::parse(R"({"name": "zygote", "objects": 1, "bytes": 32})"));
    EXPECT_EQ(report["classes_by_bytes"][0]["name"], "byte[]");
    EXPECT_EQ(report["trees_by_head"], Json::parse(R"([
        {"name": "app.Node[]", "trees": 1, "objects": 5, "bytes": 304},
        {"name": "app.Node", "trees": 1, "objects": 1, "bytes": 24},
        {"name": "statics of java.lang.ref.Reference", "trees": 1, "objects": 1, "bytes": 16}])"));
  }
}

TEST_F(HprofTest, ReadsMultiMemberGzip) {
  const std::string dump = BuildSmallDump(8);
  const std::string members =
      CompressWithGzip(dump.substr(0, 100)) + CompressWithGzip(dump.substr(100));
  EXPECT_EQ(RunInspect(members).out, RunInspect(dump).out);
  EXPECT_TRUE(GetReadError(members.substr(0, members.size() - 3)).contains("truncated"));
}

TEST_F(HprofTest, ParsesEveryRootKind) {
  DumpBuilder dump(4);
  const std::vector<std::pair<int, int>> kinds = {
      {0xff, 0}, {1, 4},    {2, 8},    {3, 8},    {4, 4},    {5, 0},    {6, 4},   {7, 0},
      {8, 8},    {0x89, 0}, {0x8a, 0}, {0x8b, 0}, {0x8c, 0}, {0x8d, 0}, {0x8e, 8}};
  for (const auto& [tag, extra_bytes] : kinds) {
    dump.AddRoot(tag, tag, extra_bytes);
    dump.AddByteArray(tag, 1);
  }
  EXPECT_EQ(SummarizeGraph(dump.Finish()).reachable.objects, kinds.size());
}

TEST_F(HprofTest, CountsNeitherArtsHeaderFieldsNorAStringsArrayHeaderTwice) {
  DumpBuilder dump(4);
  dump.AddClass(
      1, "java.lang.Object", 0,
      {{"shadow$_klass_", DumpBuilder::kObject}, {"shadow$_monitor_", DumpBuilder::kInt}});
  dump.AddClass(
      2, "java.lang.String", 1,
      {{"count", DumpBuilder::kInt}, {"hash", DumpBuilder::kInt}, {"value", DumpBuilder::kObject}});
  dump.AddInstance(
      100, 2, std::string(8, '\0') + dump.EncodeId(116) + dump.EncodeId(2) + std::string(4, '\0'));
  dump.AddByteArray(116, 20);
  const tools::GraphSummary summary = SummarizeGraph(dump.Finish());
  EXPECT_EQ(summary.all.bytes, 16 + 24);
  EXPECT_EQ(summary.references, 1);
}

TEST_F(HprofTest, WalksListsAndArraysLargerThanItsBuffers) {
  constexpr uint64_t kLength = 200'000;
  DumpBuilder dump(8);
  dump.AddClass(1, "Link", 0, {{"next", DumpBuilder::kObject}}, 10);
  for (uint64_t id = 10; id < 10 + kLength; ++id) dump.AddInstance(id, 1, dump.EncodeId(id + 1));
  dump.AddObjectArray(10 + kLength, 1, std::vector<uint64_t>(kLength, 5));
  dump.AddByteArray(5, 3'000'000);
  const tools::GraphSummary summary = SummarizeGraph(dump.Finish());
  EXPECT_EQ(summary.references, 2 * kLength + 1);
  EXPECT_EQ(summary.trees_by_head.at(0).contents.objects, kLength + 1);
}

TEST_F(HprofTest, PrintsALayoutWithItsGapAndPadding) {
  DumpBuilder dump(4);
  dump.AddClass(1, "a.Base", 0, {{"big", DumpBuilder::kLong}, {"other", DumpBuilder::kObject}});
  dump.AddClass(2, "a.Leaf", 1, {{"flag", DumpBuilder::kBoolean}});
  const std::string bytes = dump.Finish();
  const Json layout = Json::parse(RunInspect(bytes, {"--layout", "Leaf", "--json"}).out).at(0);
  std::string rows;
  for (const Json& row : layout["fields"]) {
    rows += row["offset"].dump() + ":" + row["type"].get<std::string>() + " ";
  }
  EXPECT_EQ(rows, "0:header 4:header 8:reference 12:gap 16:long 24:boolean 25:padding ");
  EXPECT_EQ(layout["bytes"], 32);
  EXPECT_EQ(RunInspect(bytes, {"--layout", "eaf"}).status, 1);
}

TEST_F(HprofTest, SanitizesClassNamesInTextAndJson) {
  DumpBuilder dump(4);
  dump.AddClass(1, "bad\x1b[2J\xff", 0);
  dump.AddInstance(2, 1, "");
  const std::string bytes = dump.Finish();
  EXPECT_TRUE(RunInspect(bytes, {}).out.contains("bad?[2J"));
  EXPECT_TRUE(Json::accept(RunInspect(bytes).out));
}

TEST_F(HprofTest, RejectsEveryTruncationWithItsOffset) {
  const std::string dump = BuildSmallDump(4);
  for (size_t size = 17; size < dump.size(); ++size) {
    const std::string error = GetReadError(dump.substr(0, size));
    ASSERT_TRUE(error.contains("truncated, and ends at offset " + std::to_string(size))) << error;
  }
}

TEST_F(HprofTest, RejectsOtherFormatsAndCorruptDumps) {
  const CommandResult other_format = RunInspect("PK\x03\x04 and the rest of an archive");
  EXPECT_EQ(other_format.status, 1);
  EXPECT_TRUE(other_format.err.contains("offset 0")) << other_format.err;

  DumpBuilder unknown(4);
  unknown.AddRoot(0x77, 1);
  EXPECT_TRUE(GetReadError(unknown.Finish()).contains("at offset 40: unknown heap record 0x77"));

  DumpBuilder cycle(4);
  cycle.AddClass(1, "Self", 1);
  cycle.AddInstance(2, 1, "");
  EXPECT_TRUE(GetReadError(cycle.Finish()).contains("cycle"));

  DumpBuilder small(4);
  small.AddClass(1, "Link", 0, {{"next", DumpBuilder::kObject}});
  small.AddInstance(2, 1, small.EncodeId(0));
  small.AddInstance(3, 1, "");
  EXPECT_TRUE(GetReadError(small.Finish()).contains("smaller than its class"));
}

TEST(IdIndexTest, AgreesWithALinearSearch) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<uint64_t> ids(round % 100);
    for (uint64_t& id : ids) id = random() % 2 == 0 ? random() % 50 : random() >> (round % 64);
    if (round % 3 == 0) std::ranges::sort(ids);
    const IdIndex index(ids);
    std::vector<uint64_t> queries = {0, 7, UINT64_MAX};
    for (const uint64_t id : ids) queries.insert(queries.end(), {id, id + 1});
    std::vector<uint32_t> found;
    index.FindAll(queries, found);
    for (size_t i = 0; i < queries.size(); ++i) {
      const auto position = std::ranges::find(ids, queries[i]);
      ASSERT_EQ(found[i], position == ids.end() ? IdIndex::kMissing : position - ids.begin());
    }
  }
}

}  // namespace
}  // namespace lifeline::test

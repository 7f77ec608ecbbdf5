#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/command.h"
#include "tools/formats/trace/writer.h"

namespace lifeline::trace {
namespace {

using enum Op;
using nlohmann::json;

// Writes a trace with one root object. Its `left` child stays live, and its `right` child is
// replaced twice. The first `right` child and that object's own child die together, halfway
// through. Every object takes 16 bytes.
void WriteSmallTrace(const std::string& path) {
  Writer writer(path);
  const auto attach_new = [&](uint16_t slot, uint16_t holder, uint32_t field) {
    writer.AddEvent({kNewObject, slot, 0, 0});
    writer.AddEvent({kStoreField, slot, holder, field});
  };
  const auto add_mark = [&](uint64_t objects) {
    writer.AddEvent({kClear, 2, 0, 0});
    writer.AddEvent({kClear, 3, 0, 0});
    writer.AddMark(16 * objects);
  };
  writer.AddEvent({kNewObject, 1, 0, 0});
  attach_new(2, 1, 0);
  attach_new(2, 1, 1);
  attach_new(3, 2, 0);
  add_mark(4);
  attach_new(2, 1, 1);
  add_mark(3);
  attach_new(2, 1, 1);
  add_mark(3);
  writer.Finish({.classes = {{.name = "app.Pair\x1b", .fields = {{"left"}, {"right"}}}},
                 .starting_bytes = 64,
                 .allocated_bytes = 32,
                 .slot_count = 4});
}

TEST(InspectTraceTest, ReportsExactCountsForASmallTrace) {
  const test::TemporaryDirectory directory;
  WriteSmallTrace(directory / "a");
  const json report =
      json::parse(test::RunCommand({test::kLifeline, "inspect", directory / "a", "--json"}).out);
  EXPECT_EQ(report["objects"], 4);
  EXPECT_EQ(report["bytes"], 64);
  EXPECT_EQ(report["out_degree"]["2"], 1);
  EXPECT_EQ(report["allocated_objects"], 2);
  EXPECT_EQ(report["mutation"]["overwrites"], 2);
  EXPECT_EQ(report["lifetimes"][1], json({{"name", "1"}, {"objects", 1}, {"bytes", 16}}));
  EXPECT_EQ(report["lifetimes"].back()["objects"], 1);
  EXPECT_EQ(report["snapshots"][2]["replayed_live_bytes"], 48);

  const json& cohort = report["cohort"];
  EXPECT_EQ(cohort["objects_changed"], 1);
  EXPECT_EQ(cohort["objects_unchanged"], 1);
  EXPECT_EQ(cohort["lifetime_gaps"]["unchanged"][0], 2);
  EXPECT_EQ(cohort["lifetime_gaps"]["changed"][10], 1);
  EXPECT_EQ(cohort["subgraphs"][1]["by_size"][0],
            json({{"max_bytes", 32}, {"subgraphs", 2}, {"bytes", 64}}));
  EXPECT_EQ(cohort["subgraphs"][2]["count"], 1);

  const std::string text = test::RunCommand({test::kLifeline, "inspect", directory / "a"}).out;
  EXPECT_TRUE(text.contains("app.Pair?")) << text;
}

TEST(InspectTraceTest, LayoutIncludesInheritedFields) {
  const std::string sample = LIFELINE_SOURCE_DIR "/tests/data/sample.trace";
  const json layout = json::parse(
      test::RunCommand({test::kLifeline, "inspect", sample, "--layout", "ArrayList", "--json"})
          .out)[0];
  EXPECT_EQ(layout["bytes"], 24);
  EXPECT_EQ(layout["fields"][2]["name"], "java.util.AbstractList.modCount");
  EXPECT_EQ(layout["fields"][3]["name"], "java.util.ArrayList.elementData");
}

}  // namespace
}  // namespace lifeline::trace

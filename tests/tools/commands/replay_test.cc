#include <gtest/gtest.h>

#include "tests/tools/commands/run_lifeline.h"
#include "tools/formats/trace/writer.h"

namespace lifeline::test {
namespace {

using trace::Event;
using trace::Op;
using Events = std::vector<Event>;

enum : uint16_t { kPair, kTriple, kObjects, kInts, kText };
constexpr uint64_t kPairBytes = 16;

class ReplayTest : public testing::Test {
 protected:
  // Writes a trace of `events`, and returns its path. Its starting heap is one Pair in slot 1.
  std::string WriteTrace(const Events& events, uint64_t final_live_bytes = kPairBytes) {
    trace::Writer writer(path_);
    writer.AddEvent({Op::kNewObject, 1, kPair, 0});
    writer.AddMark(kPairBytes);
    for (const Event& event : events) writer.AddEvent(event);
    writer.AddMark(final_live_bytes);
    using trace::ClassKind;
    trace::Header header;
    header.classes = {
        {.name = "Pair", .fields = {{"left"}, {"right"}}},
        {.name = "Triple", .superclass = kPair, .fields = {{"n", FieldType::kByte}, {"third"}}},
        {.name = "Object[]", .kind = ClassKind::kArray},
        {.name = "int[]", .kind = ClassKind::kArray, .element = FieldType::kInt},
        {.name = "java.lang.String", .kind = ClassKind::kString}};
    header.slot_count = 4;
    writer.Finish(header);
    return path_;
  }

  std::string ComputeChecksum(const Events& events) {
    return RunAndParseReport({"run", WriteTrace(events)}).strings.at("checksum");
  }

  TemporaryDirectory directory_;
  std::string path_ = directory_ / "my app.trace";
};

TEST_F(ReplayTest, BuildsTheGraphWithArtObjectSizes) {
  const Events events = {{Op::kNewObject, 2, kTriple, 0},
                         {Op::kStoreField, 2, 1, 1},  // 24 bytes
                         {Op::kNewArray, 3, kObjects, 5},
                         {Op::kStoreField, 3, 2, 2},  // 32
                         {Op::kNewWideString, 2, kText, 9},
                         {Op::kStoreElement, 2, 3, 4},  // 40
                         {Op::kNewArray, 3, kInts, 3},
                         {Op::kReadElement, 0, 3, 2},  // 24, garbage
                         {Op::kLoadField, 2, 1, 1},
                         {Op::kLoadField, 2, 2, 2},
                         {Op::kLoadElement, 3, 2, 4},
                         {Op::kRead, 0, 3, 0},
                         {Op::kClear, 2, 0, 0}};
  const ParsedReport result =
      RunAndParseReport({"run", WriteTrace(events, kPairBytes + 96), "--verify"});
  EXPECT_EQ(result["allocated_bytes"], 120);
  EXPECT_EQ(result["final_live_bytes"], kPairBytes + 96);
  EXPECT_EQ(result["live_bytes_error"], 0);
  EXPECT_EQ(result["events"], events.size());
}

TEST_F(ReplayTest, ReportsLiveBytesThatDifferFromTheRecording) {
  EXPECT_EQ(
      RunAndParseReport({"run", WriteTrace({}, 2 * kPairBytes), "--verify"})["live_bytes_error"],
      0.5);
}

TEST_F(ReplayTest, ChecksumIgnoresAddresses) {
  const Event garbage = {Op::kNewObject, 2, kPair, 0};
  const Event kept = {Op::kNewObject, 2, kPair, 0};
  EXPECT_EQ(ComputeChecksum({kept}), ComputeChecksum({garbage, garbage, kept}));
}

TEST_F(ReplayTest, ChecksumCoversPayloads) {
  for (const Event kept : Events{{Op::kNewObject, 2, kTriple, 0},
                                 {Op::kNewArray, 2, kInts, 1},
                                 {Op::kNewString, 2, kText, 0}}) {
    EXPECT_NE(ComputeChecksum({kept}), ComputeChecksum({kept, kept}));
  }
}

TEST_F(ReplayTest, ChecksumDistinguishesReferencesToEqualObjects) {
  const auto checksum_with_reference_to = [&](uint16_t slot) {
    return ComputeChecksum({{Op::kNewObject, 2, kPair, 0},
                            {Op::kNewObject, 3, kPair, 0},
                            {Op::kStoreField, slot, 1, 0}});
  };
  EXPECT_NE(checksum_with_reference_to(2), checksum_with_reference_to(3));
}

TEST_F(ReplayTest, RunsSeveralTracesOnAThreadEach) {
  const std::string trace = WriteTrace({{Op::kNewObject, 2, kPair, 0}});
  const ParsedReport result = RunAndParseReport({"run", trace, trace, "--heap", "4M"});
  EXPECT_EQ(result["threads"], 2);
  EXPECT_EQ(result["final_live_bytes"], 4 * kPairBytes);
  EXPECT_EQ(result["final_live_objects"], 4);
  EXPECT_GE(result["walk_tlb_misses"], 1);
  EXPECT_LE(result["walk_tlb_misses"], result["walk_cache_misses"]);
}

TEST_F(ReplayTest, RejectsAccessesToNullSlotsAndMissingFields) {
  const Event ints = {Op::kNewArray, 2, kInts, 3};
  const Event objects = {Op::kNewArray, 2, kObjects, 3};
  const Event text = {Op::kNewString, 2, kText, 3};
  for (const Events& events : std::vector<Events>{{{Op::kRead, 0, 2, 0}},
                                                  {{Op::kStoreField, 1, 2, 0}},
                                                  {{Op::kStoreField, 1, 1, 2}},
                                                  {{Op::kLoadElement, 2, 1, 0}},
                                                  {{Op::kReadElement, 0, 1, 0}},
                                                  {ints, {Op::kStoreElement, 1, 2, 0}},
                                                  {ints, {Op::kReadElement, 0, 2, 3}},
                                                  {objects, {Op::kStoreElement, 1, 2, 3}},
                                                  {objects, {Op::kLoadField, 1, 2, 0}},
                                                  {text, {Op::kStoreField, 1, 2, 0}}}) {
    ExpectCommandFailure({"run", WriteTrace(events)}, 1, "is corrupt");
  }
  ExpectCommandFailure({"run", WriteTrace({{Op::kRead, 0, 2, 0}})}, 1,
                       "dereferences a slot that is null");
  ExpectCommandFailure({"run", WriteTrace({ints, {Op::kReadElement, 0, 2, 3}})}, 1,
                       "an array element that its object does not have");
  ExpectCommandFailure({"run", WriteTrace({{Op::kNewArray, 2, kInts, trace::kMaxOperand}})}, 1,
                       "too small");
}

TEST_F(ReplayTest, RejectsCorruptFiles) {
  const auto expect_failure = [&](const std::string& expected_message) {
    ExpectCommandFailure({"run", path_, "--json"}, 1, expected_message);
    ExpectCommandFailure({"compare", path_}, 1, expected_message);
  };
  expect_failure("no such file");
  const std::string valid_trace = ReadFile(WriteTrace({}));
  const auto flip_bit_at = [&](size_t offset) {
    std::string bytes = valid_trace;
    bytes[offset] ^= 0x40;
    return bytes;
  };
  for (const auto& [bytes, expected_message] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"name,bytes\r\nsplay,80\r\n", "not a trace"},
           {valid_trace.substr(0, valid_trace.size() - 1), "truncated"},
           {flip_bit_at(8), "newer"},
           {flip_bit_at(60), "corrupt"}}) {
    WriteFile(path_, bytes);
    expect_failure(expected_message);
  }
  ExpectCommandFailure({"run", directory_.path()}, 1, directory_.path());
}

}  // namespace
}  // namespace lifeline::test

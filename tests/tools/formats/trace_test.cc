#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <random>

#include "lifeline/error.h"
#include "tests/support/command.h"
#include "tests/support/seccomp.h"
#include "tools/formats/trace/frame.h"
#include "tools/formats/trace/interpreter.h"
#include "tools/formats/trace/writer.h"

namespace lifeline::trace {
namespace {

using enum Op;

enum : uint16_t { kBase, kDerived, kReferences, kLongs, kText };

Header MakeSmallHeader() {
  Header header;
  header.slot_count = 4;
  header.classes = {
      {.name = "Base", .fields = {{"flag", FieldType::kBoolean}, {"next"}}},
      {.name = "Derived", .superclass = kBase, .fields = {{"id", FieldType::kLong}, {"item"}}},
      {.name = "Base[]", .kind = ClassKind::kArray},
      {.name = "long[]", .kind = ClassKind::kArray, .element = FieldType::kLong},
      {.name = "java.lang.String", .kind = ClassKind::kString},
  };
  return header;
}

// Random lengths are incompressible, so the file spans several of the reader's chunks.
std::vector<Event> MakeManyEvents() {
  std::mt19937 random(1);
  std::vector<Event> events(3 * kMaxBlockEvents + 5);
  for (Event& event : events) event = {kNewArray, 1, kLongs, static_cast<uint32_t>(random() / 2)};
  return events;
}

class TraceTest : public testing::Test {
 protected:
  Header WriteTrace(const std::vector<Event>& events, const Header& header = MakeSmallHeader()) {
    Writer writer(path_);
    writer.AddMark(7);
    for (const Event& event : events) writer.AddEvent(event);
    writer.AddMark(5);
    return writer.Finish(header);
  }

  std::vector<Event> ReadEvents() {
    std::vector<Event> events;
    Reader reader(path_);
    while (const Block* block = reader.Next()) {
      for (size_t i = 0; i < block->size; ++i) events.push_back((*block)[i]);
    }
    return events;
  }

  testing::AssertionResult IsRejectedWith(const std::string& expected_text) {
    try {
      Interpreter::Observer null_observer;
      Interpreter(path_).Run(null_observer);
    } catch (const Error& error) {
      const std::string message = error.what();
      return testing::AssertionResult(message.contains(expected_text) && message.contains(path_))
             << message;
    }
    return testing::AssertionFailure() << "it was accepted";
  }

  test::TemporaryDirectory directory_;
  std::string path_ = directory_ / "a.trace";
};

TEST_F(TraceTest, ReadsBackWhatWasWritten) {
  const std::vector<Event> events = MakeManyEvents();
  const Header written = WriteTrace(events);
  EXPECT_EQ(written.event_count, events.size());
  EXPECT_EQ(written.peak_live_bytes, 7);
  EXPECT_EQ(written.snapshot_count, 1);
  EXPECT_TRUE(Reader(path_).header() == written);
  EXPECT_TRUE(ReadEvents() == events);
  EXPECT_TRUE(LooksLikeTrace(path_));
}

bool BlockIoUring() { return test::FailSyscall(SYS_io_uring_setup, EPERM); }

TEST_F(TraceTest, FallsBackToPreadWithoutIoUring) {
  WriteTrace(MakeManyEvents());
  EXPECT_EXIT(_exit(BlockIoUring() && ReadEvents() == MakeManyEvents() ? 0 : 1),
              testing::ExitedWithCode(0), "");
}

TEST_F(TraceTest, InterpreterCountsReachableBytesInArtSizes) {
  WriteTrace({{kNewObject, 1, kDerived, 0},  // 32 bytes: fields at 8, 12, 16 and 24.
              {kNewArray, 2, kReferences, 3},
              {kStoreField, 2, 1, 1},
              {kNewWideString, 3, kText, 5},
              {kStoreElement, 3, 2, 2},
              {kNewArray, 2, kLongs, 100},
              {kLoadField, 2, 1, 1},
              {kLoadElement, 3, 2, 0}});
  Interpreter interpreter(path_);
  Interpreter::Observer null_observer;
  interpreter.Run(null_observer);
  EXPECT_EQ(interpreter.live_bytes(), 32 + 24 + 32);
  EXPECT_EQ(interpreter.allocated_bytes(), 32 + 24 + 32 + 816);
  EXPECT_EQ(interpreter.slots()[3], 0);
}

TEST_F(TraceTest, ReportsWhyAFileIsUnreadable) {
  EXPECT_TRUE(IsRejectedWith("No such file"));
  WriteTrace({});
  std::string newer = test::ReadFile(path_);
  ++newer[offsetof(Preamble, version)];
  test::WriteFile(path_, newer);
  EXPECT_TRUE(IsRejectedWith("newer"));
  test::WriteFile(path_, "");
  EXPECT_TRUE(IsRejectedWith("is empty"));
  test::WriteFile(path_, "JAVA PROFILE 1.0.2");
  EXPECT_TRUE(IsRejectedWith("not a trace"));
  EXPECT_FALSE(LooksLikeTrace(path_));
  path_ = directory_.path();
  EXPECT_TRUE(IsRejectedWith("not a regular file"));
}

TEST_F(TraceTest, RejectsEveryTruncationAndEveryChangedByte) {
  WriteTrace({{kNewObject, 1, kBase, 0}});
  const std::string original = test::ReadFile(path_);
  for (size_t i = 1; i < original.size(); ++i) {
    test::WriteFile(path_, original.substr(0, i));
    EXPECT_TRUE(IsRejectedWith("truncated")) << i;
    std::string changed = original;
    changed[i] ^= 1;
    test::WriteFile(path_, changed);
    EXPECT_TRUE(IsRejectedWith("")) << i;
  }
}

TEST_F(TraceTest, ReaderRejectsInvalidEventsWithAValidChecksum) {
  for (const Event& event : std::vector<Event>{{kNewObject, 0, kBase, 0},
                                               {kNewObject, 4, kBase, 0},
                                               {kNewObject, 1, kLongs, 0},
                                               {kNewArray, 1, 5, 0},
                                               {kNewArray, 1, kLongs, kMaxOperand + 1},
                                               {kNewString, 1, kBase, 0},
                                               {kLoadField, 1, 4, 0},
                                               {kStoreField, 1, 0, 0},
                                               {kClear, 0, 0, 0},
                                               {Op{11}, 1, 1, 0},
                                               {Op{32}, 1, kBase, 0}}) {
    WriteTrace({event});
    EXPECT_THROW(ReadEvents(), Error) << static_cast<int>(event.op);
  }
}

TEST_F(TraceTest, InterpreterRejectsEventsThatAreInvalidForTheHeap) {
  for (const Event& event : std::vector<Event>{{kRead, 0, 3, 0},
                                               {kLoadField, 3, 1, 1},
                                               {kLoadElement, 3, 1, 0},
                                               {kStoreElement, 0, 2, 0},
                                               {kReadElement, 0, 2, 4}}) {
    WriteTrace({{kNewObject, 1, kBase, 0}, {kNewArray, 2, kLongs, 4}, event});
    EXPECT_TRUE(IsRejectedWith("corrupt")) << static_cast<int>(event.op);
  }
}

TEST_F(TraceTest, InterpreterRejectsAnOversizedHeapBeforeAllocating) {
  WriteTrace({{kNewArray, 1, kReferences, kMaxOperand}});
  EXPECT_TRUE(IsRejectedWith("more than the limit"));
}

TEST_F(TraceTest, RejectsHeadersThatExceedTheLimits) {
  Header header = MakeSmallHeader();
  header.slot_count = kMaxSlots + 1;
  WriteTrace({}, header);
  EXPECT_TRUE(IsRejectedWith("slot count is 16385"));

  header = MakeSmallHeader();
  header.classes[kBase].superclass = kDerived;
  WriteTrace({}, header);
  EXPECT_TRUE(IsRejectedWith("superclass"));

  header.classes = {{.name = "Wide", .fields = std::vector<Field>(kMaxFieldsPerClass)}};
  header.classes.resize(40, {.name = "Subclass", .superclass = 0});
  WriteTrace({}, header);
  EXPECT_TRUE(IsRejectedWith("too many fields"));
}

// The sample trace has format version 1, which every later release must be able to read.
TEST(SampleTraceTest, ReplaysToTheRecordingsLiveBytesAtEveryMark) {
  struct LiveBytesChecker : Interpreter::Observer {
    void OnMark(const Block& block) override {
      EXPECT_NEAR(heap.live_bytes(), block.live_bytes, 0.03 * block.live_bytes);
      ++marks;
    }
    Interpreter heap{LIFELINE_SOURCE_DIR "/tests/data/sample.trace"};
    uint64_t marks = 0;
  } checker;
  checker.heap.Run(checker);
  const Header& header = checker.heap.header();
  EXPECT_EQ(checker.marks, header.snapshot_count + 1);
  EXPECT_EQ(checker.heap.allocated_bytes(), header.starting_bytes + header.allocated_bytes);
  EXPECT_GE(header.allocated_bytes, 10 * header.peak_live_bytes);
}

TEST_F(TraceTest, UnfinishedWriterLeavesNoFile) {
  Writer(path_).AddMark(1);
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

}  // namespace
}  // namespace lifeline::trace

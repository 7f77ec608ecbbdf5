#include "lifeline/diagnostics.h"

#include <gtest/gtest.h>

#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "lifeline/heap.h"
#include "tests/support/command.h"
#include "tools/commands/inspect/graph_summary.h"
#include "tools/formats/hprof/dump.h"

namespace lifeline::test {
namespace {

using Json = nlohmann::json;

CollectionRecord MakeCollectionRecord() {
  CollectionRecord record;
  record.collector = "young concurrent mark compact";
  record.start_ns = 1'000'000;
  record.duration_ns = 20'000'999;
  record.phases = {{Phase::kMark, false, 1'000'000, 12'000'000},
                   {Phase::kRemark, true, 13'000'000, 48'000},
                   {Phase::kFlip, true, 14'000'500, 2'097'152}};
  record.counts.gc_thread_ns = 10'000'000;
  record.counts.bytes_copied = 4096;
  record.freed_bytes = 19 * kMiB;
  record.freed_large_objects = 3;
  record.freed_large_bytes = kMiB;
  record.used_bytes = 8 * kMiB;
  record.target_bytes = 32 * kMiB;
  return record;
}

TEST(GcLogTest, WritesLinesInArtFormat) {
  std::ostringstream out;
  GcLog log(out);
  log.OnCollection(MakeCollectionRecord());
  log.OnWait(Cause::kAlloc, 0, 1'000'000);
  log.OnWait(Cause::kAlloc, 0, 7'250'000);
  EXPECT_EQ(out.str(),
            "Background young concurrent mark compact GC freed 19MB AllocSpace bytes, 3(1024KB) "
            "LOS objects, 75% free, 8192KB/32MB, paused 48us,2.097ms total 20ms\n"
            "WaitForGcToComplete blocked for 7.250ms for cause Alloc\n");
}

TEST(GcTimingsTest, AggregatesInArtFormat) {
  GcTimings timings;
  EXPECT_TRUE(timings.Dump().contains("Total GC count: 0\nTotal GC time: 0\n"));
  CollectionRecord record = MakeCollectionRecord();
  timings.OnCollection(record);
  record.cause = Cause::kExplicit;
  timings.OnCollection(record);
  timings.OnWait(Cause::kExplicit, 0, 4634);
  const std::string dump = timings.Dump();
  for (const char* lines : {
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
           "Dumping cumulative Gc timings\nStart Dumping Averages for 2 iterations for young "
           "concurrent mark compact\nMarkingPhase:\tSum: 24ms Avg: 12ms\n",
           "\n(Paused)MarkingPause:\tSum: 96us Avg: 48us\nDone Dumping Averages\n",
           " paused:\tSum: 4.290ms 99% C.I. 0.048ms-2.097ms Avg: 1.072ms Max: 2.097ms\n",
           " total time: 40.001ms mean time: 20.000ms\n",
           "\nMean GC size throughput: 999MB/s per cpu-time: 2000MB/s\n",
           "\nTotal time waiting for GC to complete: 4.634us\nTotal GC count: 2\n",
           "\nTotal blocking GC count: 1\n",
       }) {
    EXPECT_TRUE(dump.contains(lines)) << lines << "is not in\n" << dump;
  }
}

TEST(SigquitCatcherTest, InvokesTheCallbackAndRestoresTheSignalAction) {
  std::signal(SIGQUIT, SIG_IGN);
  {
    std::promise<void> called;
    const SigquitCatcher catcher([&] { called.set_value(); });
    EXPECT_THROW(SigquitCatcher([] {}), UsageError);
    raise(SIGQUIT);
    called.get_future().wait();
  }
  EXPECT_EQ(std::signal(SIGQUIT, SIG_DFL), SIG_IGN);
}

TEST(ChromeTraceTest, WritesArtSlicesAndCounters) {
  std::ostringstream out;
  {
    ChromeTrace trace(out);
    trace.OnCollection(MakeCollectionRecord());
    trace.OnWait(Cause::kAlloc, 5, 1500);
  }
  const Json trace = Json::parse(out.str());
  std::map<std::string, Json> last_event_by_name;
  for (const Json& event : trace["traceEvents"]) {
    EXPECT_EQ(event.at("pid"), getpid());
    last_event_by_name[event["name"]] = event;
  }
  EXPECT_EQ(
      last_event_by_name["Background young concurrent mark compact GC"]["args"]["bytes_copied"],
      4096);
  EXPECT_EQ(last_event_by_name["(Paused)CompactionPause"]["ts"], 14000.5);
  EXPECT_EQ(last_event_by_name["GC: Wait For Completion Alloc"]["dur"], 1.5);
  EXPECT_EQ(last_event_by_name["Heap size (KB)"]["args"]["value"], 8192);
  EXPECT_GT(last_event_by_name["Minflt-GC"]["args"]["value"], 0);
  EXPECT_EQ(last_event_by_name["Majflt-GC"]["ph"], "C");
}

// The bytes allocated per iteration divide the TLAB size, which would bias a sampler that sampled
// only at TLAB refills.
TEST(AllocationProfileTest, EstimatesAPeriodicLoopUnderEveryCollector) {
  for (const CollectorInfo& collector : Collectors()) {
    AllocationProfile profile(4096);
    Heap heap({.collector = std::string(collector.name), .heap_limit = 8 * kMiB});
    heap.AddListener(profile);
    const Class small = heap.DefineClass({"Small", {{"next"}}});
    const ArrayClass ints = heap.DefineArrayClass("int[]", FieldType::kInt);
    const ArrayClass large = heap.DefineArrayClass("byte[]", FieldType::kByte);
    constexpr uint64_t kIterationCount = 512 * 1024;
    Mutator<> mutator(heap);
    for (uint64_t i = 0; i < kIterationCount; ++i) {
      mutator.New(small).raw();
      mutator.NewArray(ints, 9).raw();
      mutator.NewBlankString(48, true).raw();
      if (i % 4096 == 0) mutator.NewArray(large, 16 * kKiB - 12).raw();
    }
    const std::vector<AllocationProfile::Row> rows = profile.Rows();
    ASSERT_EQ(rows.size(), 4) << collector.name;
    const std::array<double, 4> bytes = {64.0 * kIterationCount, 48.0 * kIterationCount,
                                         16.0 * kIterationCount, 4.0 * kIterationCount};
    for (size_t i = 0; i < rows.size(); ++i) {
      EXPECT_NEAR(rows[i].bytes / bytes[i], 1, 0.15) << collector.name << " " << rows[i].class_name;
    }
    EXPECT_EQ(rows[2].class_name, "Small");
  }
}

class HeapDumpTest : public testing::Test {
 protected:
  void SetUp() override {
    Heap heap;
    const Class base = heap.DefineClass({"app.Base", {{"id", FieldType::kLong}, {"name"}}});
    const Class type =
        heap.DefineClass({"app.Leaf", {{"ratio", FieldType::kFloat}, {"numbers"}}, base});
    Mutator<> mutator(heap);
    HandleScope scope(mutator);
    const Handle root_array =
        scope.Hold(mutator.NewArray(heap.DefineArrayClass("app.Base[]", FieldType::kReference), 3));
    mutator.StoreElement(root_array, 1, mutator.New(type));
    HandleScope inner(mutator);
    const Handle leaf = inner.Hold(mutator.LoadElement(root_array, 1));
    mutator.Store(leaf, heap.FindField<int64_t>(type, "id"), 1234567890123);
    mutator.Store(leaf, heap.FindField<float>(type, "ratio"), 0.5);
    mutator.Store(leaf, heap.FindField<Ref>(type, "name"), mutator.NewString("hi"));
    const Ref numbers =
        mutator.NewArray(heap.DefineArrayClass("short[]", FieldType::kShort), 2).raw();
    mutator.Elements<int16_t>(numbers)[1] = 258;
    mutator.Store(leaf, heap.FindField<Ref>(type, "numbers"), numbers);
    leaf.Set(nullptr);
    mutator.New(type).raw();
    std::ofstream out(path_, std::ios::binary);
    WriteHeapDump(mutator, out);
  }

  TemporaryDirectory directory_;
  std::string path_ = directory_ / "heap.hprof";
};

TEST_F(HeapDumpTest, ContainsTheReachableObjectsWithTheirSizes) {
  const tools::GraphSummary summary = tools::SummarizeGraph(tools::hprof::ReadDump(path_).graph);
  EXPECT_EQ(summary.all.objects, 5);  // The string is dumped as an instance and an array.
  EXPECT_EQ(summary.reachable.bytes, 24 + 32 + 24 + 16);
}

TEST(HeapDump, RejectsAClassWithMoreThan65535Fields) {
  Heap heap;
  heap.DefineClass({"Wide", std::vector<FieldSpec>(65536)});
  Mutator<> mutator(heap);
  std::ostringstream out;
  EXPECT_THROW(WriteHeapDump(mutator, out), Error);
}

TEST_F(HeapDumpTest, OpensInVisualVm) {
  const std::string jar =
      "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";
  if (!std::filesystem::exists(jar)) GTEST_SKIP() << "visualvm is not installed";
  const CommandResult result = RunCommand(
      {"env", "LC_ALL=C.UTF-8", "java", "-XX:TieredStopAtLevel=1", "-cp", jar,
       std::string(LIFELINE_SOURCE_DIR) + "/tests/runtime/diagnostics/ReadDump.java", path_});
  EXPECT_EQ(result.out, "5 objects\n1234567890123 0.5\n[0, 258]\n[104, 105]\napp.Base[]\ntrue\n")
      << result.err;
}

}  // namespace
}  // namespace lifeline::test

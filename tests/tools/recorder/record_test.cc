#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "lifeline/byte_size.h"
#include "tests/support/command.h"
#include "tools/formats/trace/interpreter.h"
#include "tools/recorder/agent_settings.h"

namespace lifeline::recorder {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;
using trace::Interpreter;

// Replays a trace, checks the live bytes at every mark, and counts objects and stores by class.
class TraceCounts : public Interpreter::Observer {
 public:
  explicit TraceCounts(const std::string& path) : heap(path) {
    heap.Run(*this);
    EXPECT_EQ(heap.allocated_bytes(), header().starting_bytes + header().allocated_bytes);
    for (Interpreter::Id id = 1; id < heap.objects().size(); ++id) {
      const Interpreter::Object& object = heap.objects()[id];
      if (object.bytes == 0) continue;
      ++live[GetClassName(id)];
      if (object.length > 100'000)
        ++long_objects[GetClassName(id) + " " + std::to_string(object.bytes)];
    }
  }

  const trace::Header& header() const { return heap.header(); }
  std::string GetClassName(Interpreter::Id id) const {
    return header().classes[heap.objects()[id].klass].name;
  }
  void OnAllocate(Interpreter::Id id) override { ++allocated[GetClassName(id)]; }
  void OnStore(Interpreter::Id holder, uint32_t index, Interpreter::Id,
               Interpreter::Id value) override {
    if (value != 0)
      ++stores[GetClassName(holder) + " " + std::to_string(index) + " " + GetClassName(value)];
  }
  void OnMark(const trace::Block& block) override {
    EXPECT_NEAR(heap.live_bytes(), block.live_bytes, 0.03 * block.live_bytes);
  }

  Interpreter heap;
  std::map<std::string, int> allocated, live, stores, long_objects;
};

class RecordTest : public testing::Test {
 protected:
  // Runs `script` in a shell, where "$@" is the record command and $0 is a path outside directory_.
  test::CommandResult RunRecord(const Arguments& options, const Arguments& command,
                                const std::string& script = R"(exec "$@")") {
    Arguments arguments = {"bash",    "-c",     script, other_directory_ / "ready",
                           lifeline_, "record", "-o",   trace_};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), command.begin(), command.end());
    return test::RunCommand(arguments);
  }

  static Arguments MakeSubjectCommand(const std::string& mode) {
    return {LIFELINE_JAVA, "-cp", LIFELINE_SUBJECT, "Subject", mode};
  }

  // Runs `kill_command` once the program has started. In it, $! is the pid of the record command
  // and $java is that of the JVM.
  test::CommandResult RecordAndSignal(const std::string& kill_command) {
    Arguments command = MakeSubjectCommand("wait");
    command.push_back(other_directory_ / "ready");
    return RunRecord(
        {}, command,
        R"(export LC_ALL=C.UTF-8; "$@" & until [ -s "$0" ]; do kill -0 $! || exit 99; sleep 0.05; done; )"
        R"(java=$(<"$0"); rm "$0"; )" +
            kill_command + "; wait $!");
  }

  testing::AssertionResult FailedCleanly(const test::CommandResult& result,
                                         const std::string& expected_text, int status = 1) {
    return testing::AssertionResult(result.status == status && result.err.contains(expected_text) &&
                                    fs::is_empty(directory_.path()))
           << "status " << result.status << ": " << result.err;
  }

  test::TemporaryDirectory directory_;
  test::TemporaryDirectory other_directory_;
  std::string trace_ = directory_ / "a.trace";
  std::string lifeline_ = test::kLifeline;
};

TEST_F(RecordTest, RecordsAJarWithThreadsItsOwnAsmAndJvmFlagsUntilSystemExit) {
  const auto result = RunRecord(
      {}, {LIFELINE_JAVA, "-XX:+UseG1GC", "-Xms8m", "-Xmx8m", "-jar", LIFELINE_SUBJECT, "shapes"},
      R"(_JAVA_OPTIONS=-Da=b exec "$@")");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "the program's ASM -Da=b\n");
  EXPECT_TRUE(result.err.contains("exited with status 3"));

  TraceCounts counts(trace_);
  EXPECT_EQ(counts.allocated["Subject$Shared"], 8000);
  EXPECT_EQ(counts.live["Subject$Shared"], 8000);
  EXPECT_EQ(counts.live["Subject$Link"], 8001);
  for (const char* name :
       {"Subject$Cloned", "Subject$Captured", "Subject$Soft", "Subject$OnStack"}) {
    EXPECT_EQ(counts.live[name], 1) << name;
  }
  EXPECT_EQ(counts.allocated["Subject$Weak"], 1);
  EXPECT_EQ(counts.live["Subject$Weak"], 0);
  EXPECT_EQ(counts.live["Subject$Transient"], 0);
  EXPECT_EQ(counts.long_objects, (std::map<std::string, int>{{"java.lang.String 100024", 1},
                                                             {"java.lang.String 200024", 1}}));
  EXPECT_EQ(counts.allocated["org.objectweb.asm.ClassWriter"], 0);

  EXPECT_EQ(counts.stores["Subject$Link 0 Subject$Transient"], 1);
  EXPECT_EQ(counts.stores["Subject$Link 1 Subject$Transient"], 2);
  EXPECT_EQ(counts.stores["java.lang.Object[] 0 Subject$Transient"], 2);
  EXPECT_EQ(counts.stores["java.lang.Object[] 2 Subject$Transient"], 1);
  EXPECT_EQ(counts.stores["Subject$Link 1 Subject$Cloned"], 2);
  std::multiset<std::string> statics;
  for (const auto& [store, count] : counts.stores) {
    if (store.starts_with("java.lang.Class") && store.ends_with("Transient")) {
      statics.insert(store.substr(0, store.find(' ')));
    }
  }
  EXPECT_EQ(statics, (std::multiset<std::string>{"java.lang.Class<Subject>",
                                                 "java.lang.Class<Subject$Base>"}));
}

TEST_F(RecordTest, CountsAnObjectAllocatedDuringASnapshotOnce) {
  const auto result = RunRecord({}, MakeSubjectCommand("churn"));
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(TraceCounts(trace_).allocated["Subject$Transient[]"], 100'000);
}

TEST_F(RecordTest, RunsBesideAJavaAgentAndUnderJniChecks) {
  const auto result =
      RunRecord({}, {LIFELINE_JAVA, "-Xcheck:jni", std::string("-javaagent:") + LIFELINE_SUBJECT,
                     "-jar", LIFELINE_SUBJECT, "retransform"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "done\n");
  EXPECT_EQ(TraceCounts(trace_).stores["Subject$Link 1 Subject$Transient"], 2);
}

TEST_F(RecordTest, RecordsFromSkipToLengthWhenInstalledAndUnderALaunchScript) {
  fs::create_directories(other_directory_ / "bin");
  fs::create_directories(other_directory_ / "lib");
  fs::copy(test::kLifeline, lifeline_ = other_directory_ / "bin/lifeline");
  EXPECT_TRUE(
      FailedCleanly(RunRecord({}, MakeSubjectCommand("endless")), "openjdk-17-jdk-headless"));

  fs::copy(LIFELINE_BUILD_DIR "/lib/lifeline", other_directory_ / "lib/lifeline");
  Arguments script = {"sh", "-c", R"("$0" -version || exit; "$0" "$@"; "$0" -version)"};
  std::ranges::copy(MakeSubjectCommand("endless"), std::back_inserter(script));
  const auto result =
      RunRecord({"--skip", "2 MiB", "--length", "5m"}, script, R"(LC_ALL=C.UTF-8 exec "$@")");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "shutdown hook\n");
  TraceCounts counts(trace_);
  EXPECT_GE(counts.header().allocated_bytes, 5 * kMiB);
  // Allocated while skipping, and so part of the starting heap.
  EXPECT_LT(counts.header().starting_bytes, 2 * kMiB);
  EXPECT_EQ(counts.live["java.lang.Class<Subject>"], 1);
}

TEST_F(RecordTest, WorksInAPidNamespaceWithAnOuterProc) {
  if (test::RunCommand({"unshare", "-pf", "--mount-proc", "true"}).status != 0) {
    GTEST_SKIP() << "cannot make a pid namespace";
  }
  const auto result = RunRecord({}, {LIFELINE_JAVA, "-version"},
                                R"(exec unshare -pf --mount-proc unshare -pf "$@")");
  EXPECT_EQ(result.status, 0) << result.err;
}

// Simulates a JVM that starts after the command's pid or descriptors have been reused.
TEST_F(RecordTest, AgentDoesNotModifyAnUnrelatedFile) {
  const std::string path = directory_ / "unrelated";
  test::WriteFile(path, "not ours");
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const AgentSettings settings{0, 1, std::stoi(fs::read_symlink("/proc/self")), {fd}, {fd}};
  const auto result = test::RunCommand(
      {LIFELINE_JAVA,
       "-agentpath:" LIFELINE_BUILD_DIR "/lib/lifeline/" + (kAgentFile + ("=" + settings.Format())),
       "-version"});
  close(fd);
  EXPECT_TRUE(result.err.contains("not the record command's file")) << result.err;
  EXPECT_EQ(test::ReadFile(path), "not ours");
}

TEST_F(RecordTest, CtrlCEndsTheProgramAndKeepsTheTrace) {
  const auto result = RecordAndSignal("kill -INT $!");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "shutdown hook\n");
  EXPECT_GE(TraceCounts(trace_).header().snapshot_count, 1);
}

TEST_F(RecordTest, AKillLeavesNoFile) {
  EXPECT_TRUE(
      FailedCleanly(RecordAndSignal("kill -KILL $java"), "before the recording was complete"));
  EXPECT_TRUE(FailedCleanly(RecordAndSignal("kill -TERM $!"), "SIGTERM"));
  EXPECT_EQ(RecordAndSignal("kill -KILL $!").status, 137);
  EXPECT_FALSE(fs::exists(trace_));
}

TEST_F(RecordTest, AFullDiskLeavesNoFile) {
  EXPECT_TRUE(
      FailedCleanly(RunRecord({}, MakeSubjectCommand("endless"), R"(ulimit -f 100; exec "$@")"),
                    "more free space"));
}

TEST_F(RecordTest, ReportsInsufficientMemory) {
  EXPECT_TRUE(FailedCleanly(RunRecord({"--length", "900G"}, MakeSubjectCommand("endless")),
                            "too little memory"));
#ifndef __SANITIZE_ADDRESS__
  EXPECT_TRUE(
      FailedCleanly(RunRecord({}, MakeSubjectCommand("greedy"), R"(ulimit -v 2800000; exec "$@")"),
                    "too little memory"));
#endif
}

TEST_F(RecordTest, ReportsWhyNothingWasRecorded) {
  EXPECT_TRUE(FailedCleanly(RunRecord({}, {"/no/such/java"}), "OpenJDK 17"));
  EXPECT_TRUE(FailedCleanly(RunRecord({}, {"true"}), "without starting a JVM"));
  EXPECT_TRUE(
      FailedCleanly(RunRecord({}, {LIFELINE_JAVA, "NoSuchClass"}), "could not start the program"));
  EXPECT_TRUE(
      FailedCleanly(RunRecord({"--skip", "1G"}, {LIFELINE_JAVA, "-version"}), "lower --skip"));
  EXPECT_TRUE(FailedCleanly(RunRecord({"--length", "0"}, {"true"}), "--length", 2));
  trace_ = directory_ / "missing/a.trace";
  EXPECT_TRUE(FailedCleanly(RunRecord({}, {"true"}), "cannot write"));
}

TEST_F(RecordTest, RejectsAnotherJdkVersion) {
  for (const fs::path& home :
       fs::directory_iterator(fs::path(LIFELINE_JAVA).parent_path() / "../..")) {
    const std::string release = test::ReadFile(home / "release");
    if (!fs::exists(home / "bin/java") || release.contains("JAVA_VERSION=\"17")) {
      continue;
    }
    EXPECT_TRUE(FailedCleanly(RunRecord({}, {home / "bin/java", "-version"}), "OpenJDK 17"));
    return;
  }
  GTEST_SKIP() << "no other JDK is installed";
}

}  // namespace
}  // namespace lifeline::recorder

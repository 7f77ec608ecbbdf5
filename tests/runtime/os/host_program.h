#pragma once

// The program that the tests of this suite embed a heap in, and their shared fixtures.

#include <unistd.h>

#include <atomic>
#include <functional>

#include "runtime/os/sync_point.h"
#include "tests/support/expected_movers.h"
#include "tests/support/modelled_graph.h"
#include "tests/support/process.h"
#include "tests/support/seccomp.h"

namespace lifeline::test {

// Returns the options of a collector that slides every object, and then of one that evacuates some
// pages and registers all the others with the userfaultfd.
inline std::vector<Options> MakeSlidingAndEvacuatingOptions() {
  Options evacuating = MakeSmallHeapOptions("lifeline");
  evacuating.waste_budget = 0;
  evacuating.reuse_holes = false;
  evacuating.skip_clean_pages = false;
  return {MakeSmallHeapOptions("cmc"), evacuating};
}

// A program with a heap and an object graph, which can block its collector in the middle of a
// compaction.
class HostProgram {
 public:
  explicit HostProgram(const Options& options = MakeSmallHeapOptions("cmc")) : heap(options) {
    graph.Mutate(1000);
  }

  // Runs `action` after the flip, before the collector has installed any page.
  void RunDuringCompaction(const std::function<void()>& action) {
    for (is_collector_blocked_ = false; !is_collector_blocked_;) {
      os::sync_point_hook = nullptr;
      graph.Mutate(400);
      heap.WaitUntilIdle();
      may_collector_resume_ = false;
      os::sync_point_hook = BlockBeforeRelocation;
      heap.RequestCollection();
      for (; GetNativeHeap(heap).scheduler.IsBusy() && !is_collector_blocked_; usleep(50))
        mutator.Poll();
    }
    action();
    ResumeCollector();
    heap.WaitUntilIdle();
    os::sync_point_hook = nullptr;
  }
  static void ResumeCollector() { may_collector_resume_ = true; }

  // Runs one compaction that is carried out by the program's faults alone, and one in which the
  // program races with the collector. Checks the graph against its model after each.
  void CompactAndVerify() {
    RunDuringCompaction([&] { graph.ExpectIntact(); });
    RunDuringCompaction([&] {
      ResumeCollector();
      graph.Mutate(200);
    });
    graph.ExpectIntact();
  }

  // Called on the collector's thread just before the flip pause.
  static inline std::function<void()> before_flip;

  Heap heap;
  Mutator<> mutator{heap};
  ModelledGraph graph{heap, mutator, 1};

 private:
  static void BlockBeforeRelocation(std::string_view sync_point) {
    if (sync_point == NameOf(Phase::kFlip) && before_flip) before_flip();
    if (sync_point != NameOf(Phase::kRelocate)) return;
    for (is_collector_blocked_ = true; !may_collector_resume_;) usleep(50);
  }

  static inline std::atomic<bool> is_collector_blocked_ = false;
  static inline std::atomic<bool> may_collector_resume_ = false;
};

// The fixture of tests that need concurrent relocation.
class WithUserfaultfd : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!IsMoverExpected("copy")) GTEST_SKIP() << "this machine has no userfaultfd";
  }
};

// The fixture of tests that also install seccomp filters.
class WithSeccomp : public WithUserfaultfd {
 protected:
  void SetUp() override {
    if (RunInChild([] { _exit(FailSyscall(SYS_ioctl, EPERM) ? 0 : 1); }) != 0) {
      GTEST_SKIP() << "this kernel has no seccomp filters";
    }
    WithUserfaultfd::SetUp();
  }
};

}  // namespace lifeline::test

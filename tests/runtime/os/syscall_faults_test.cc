// The heap stays correct whichever errors the kernel returns.

#include "tests/runtime/os/syscall_faults.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "tests/runtime/os/host_program.h"
#include "tests/support/command.h"
#include "tests/support/expected_movers.h"
#include "tests/support/seccomp.h"

namespace lifeline::test {
namespace {

using SyscallFaults = WithUserfaultfd;

// Injects each of `errors` into every call, and then into every second call. Afterwards, checks
// that the heap returns to concurrent relocation once the faults stop.
void ExpectHeapSurvivesFaults(Syscall call, std::initializer_list<int> errors,
                              FailureMode failure_mode = FailureMode::kNothingDone) {
  uint32_t injected_count = 0;
  for (Options options : MakeSlidingAndEvacuatingOptions()) {
    options.verify = false;
    // Without moves, destinations are emptied by releasing them.
    if (call == Syscall::kRelease) options.mover = "copy";
    HostProgram host(options);
    for (const int error : errors) {
      for (const uint32_t period : {1, 2}) {
        SCOPED_TRACE(options.collector + ": " + std::strerror(error));
        const ScopedSyscallFault fault(call, error, period, failure_mode);
        ASSERT_NO_FATAL_FAILURE(host.CompactAndVerify());
        if (call == Syscall::kRelease) host.heap.Trim();
        injected_count += fault.injected_count();
      }
    }
    const uint64_t faults = host.heap.statistics().faults;
    host.CompactAndVerify();
    EXPECT_GT(host.heap.statistics().faults, faults)
        << "the heap did not return to concurrent relocation";
  }
  EXPECT_GE(injected_count, 2 * errors.size());
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfRegister) {
  ExpectHeapSurvivesFaults(Syscall::kRegister, {EBUSY, EINVAL, ENOMEM, EPERM});
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfUnregister) {
  ExpectHeapSurvivesFaults(Syscall::kUnregister, {EINVAL, ENOMEM, EPERM});
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfCopy) {
  ExpectHeapSurvivesFaults(Syscall::kCopy, {EAGAIN, EEXIST, EFAULT, EINTR, EINVAL, ENOENT, ENOMEM,
                                            ENOSPC, EPERM, ESRCH});
  ExpectHeapSurvivesFaults(Syscall::kCopy, {EAGAIN}, FailureMode::kHalfDone);
  ExpectHeapSurvivesFaults(Syscall::kCopy, {EAGAIN, ENOMEM}, FailureMode::kUnderReported);
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfMove) {
  if (!IsMoverExpected("move")) GTEST_SKIP() << "this machine has no UFFDIO_MOVE";
  ExpectHeapSurvivesFaults(Syscall::kMove,
                           {EAGAIN, EBUSY, EEXIST, EFAULT, EINVAL, ENOENT, ENOMEM, EPERM, ESRCH});
  ExpectHeapSurvivesFaults(Syscall::kMove, {EAGAIN}, FailureMode::kHalfDone);
  ExpectHeapSurvivesFaults(Syscall::kMove, {EAGAIN, EBUSY}, FailureMode::kUnderReported);
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    HostProgram host(options);
    const ScopedSyscallFault copy_fault(Syscall::kCopy, EPERM);
    const ScopedSyscallFault move_fault(Syscall::kMove, EPERM, 1, FailureMode::kUnderReported);
    host.CompactAndVerify();
  }
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfMremap) {
  ExpectHeapSurvivesFaults(Syscall::kRemap, {EAGAIN, EFAULT, EINVAL, ENOMEM, EPERM});
  ExpectHeapSurvivesFaults(Syscall::kRemap, {EFAULT, ENOMEM}, FailureMode::kHalfDone);
  ExpectHeapSurvivesFaults(Syscall::kRemap, {ENOMEM}, FailureMode::kUnmapped);
}

TEST_F(SyscallFaults, HeapSurvivesFailuresOfMadvise) {
  ExpectHeapSurvivesFaults(Syscall::kRelease, {EAGAIN, EINVAL, ENOMEM, EPERM});
  ExpectHeapSurvivesFaults(Syscall::kRelease, {ENOMEM}, FailureMode::kHalfDone);
  ExpectHeapSurvivesFaults(Syscall::kPopulate, {EFAULT, EHWPOISON, EINTR, EINVAL, ENOMEM});
  ExpectHeapSurvivesFaults(Syscall::kPopulate, {ENOMEM}, FailureMode::kHalfDone);
  ExpectHeapSurvivesFaults(Syscall::kOtherAdvice, {EAGAIN, EINVAL, ENOMEM});
}

TEST_F(SyscallFaults, AnArrayThatWasNeverTouchedIsEvacuatedByAFault) {
  const ScopedSyscallFault before_linux_5_14(Syscall::kPopulate, EINVAL);
  HostProgram host(MakeSlidingAndEvacuatingOptions().back());
  const ArrayClass bytes = host.heap.DefineArrayClass("blank[]", FieldType::kByte);
  HandleScope scope(host.mutator);
  std::vector<Handle> arrays;
  for (int i = 0; i < 200; ++i) {
    const Ref array = host.mutator.NewArray(bytes, 11000).raw();
    if (i % 2 == 0) arrays.push_back(scope.Hold(array));
  }
  host.RunDuringCompaction([&] {
    for (const Handle array : arrays) {
      ASSERT_EQ(std::ranges::count(host.mutator.Elements<uint8_t>(array), 0), 11000);
    }
  });
}

TEST_F(SyscallFaults, AThreadThatIsBeingCancelledFinishesThePageThatItHasClaimed) {
  const int status = RunInChild([] {
    HostProgram host;
    host.RunDuringCompaction([&] {
      const ScopedSyscallFault copy_fault(Syscall::kCopy, EPERM);
      const ScopedSyscallFault move_fault(Syscall::kMove, EPERM);
      const ScopedSyscallFault mremap_fault(Syscall::kRemap, ENOMEM, 2);
      bool finished = false;
      std::jthread([&] {
        const Mutator<> reader(host.heap);
        pthread_cancel(pthread_self());
        host.graph.ExpectIntact();
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
        finished = true;
      }).join();
      // The collector would wait for that page forever.
      if (!finished || mremap_fault.injected_count() == 0) _exit(1);
    });
  });
  EXPECT_EQ(status, 0);
}

TEST_F(SyscallFaults, AFailedProbeSelectsAFallbackMoverAndGivesTheReason) {
  for (const Syscall call :
       {Syscall::kApi, Syscall::kRegister, Syscall::kCopy, Syscall::kRemap, Syscall::kMove}) {
    const ScopedSyscallFault fault(call, ENOMEM);
    const MoverChoice choice = ProbeMover();
    if (call == Syscall::kMove && !IsMoverExpected("move")) continue;
    EXPECT_GT(fault.injected_count(), 0);
    EXPECT_EQ(choice.name, call == Syscall::kMove ? "copy" : "stw");
    EXPECT_THROW(Heap(MakeSmallHeapOptions("cmc", "move")), Error);
    EXPECT_TRUE(choice.reason.contains(std::strerror(ENOMEM))) << choice.reason;
    HostProgram().CompactAndVerify();
  }
}

TEST(HugePages, NeverBackTheHeap) {
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    HostProgram host(options);
    host.CompactAndVerify();
    const HeapReservation& reservation = GetNativeHeap(host.heap).spaces.reservation;
    EXPECT_EQ(ReadSmapsBytes("THPeligible", reservation.base(), reservation.size()), 0);
  }
}

// This test needs swap, which the QEMU guest has.
TEST_F(SyscallFaults, PagesGoToSwapDuringCompactions) {
  if (std::ranges::count(ReadFile("/proc/swaps"), '\n') < 2) GTEST_SKIP() << "there is no swap";
  const auto page_out = [] {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      const uintptr_t begin = std::stoull(line, nullptr, 16);
      const uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
      if (line.find_first_of("/[") != std::string::npos) continue;
      madvise(reinterpret_cast<void*>(begin), end - begin, MADV_PAGEOUT);
    }
  };
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    HostProgram host(options);
    host.RunDuringCompaction([&] {
      page_out();
      EXPECT_GT(ReadSmapsBytes("Swap"), 100 * kKiB);
    });
    const std::jthread kswapd([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) page_out();
    });
    for (int i = 0; i < 5; ++i) ASSERT_NO_FATAL_FAILURE(host.CompactAndVerify());
  }
}

class Sandbox : public WithSeccomp {
 protected:
  static void RunInChildWithEachCollector(const std::function<void(const Options&)>& body) {
    for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
      EXPECT_EQ(RunInChild([&] { body(options); }), 0) << options.collector;
    }
  }
};

TEST_F(Sandbox, HeapCompactsInThePauseIfUserfaultfdIsDenied) {
  for (const int error : {EINVAL, EMFILE, ENFILE, ENOMEM, ENOSYS, EPERM}) {
    RunInChildWithEachCollector([&](const Options& options) {
      FailSyscall(SYS_userfaultfd, error);
      HostProgram host(options);
      EXPECT_EQ(host.heap.mover().name, "stw");
      EXPECT_TRUE(host.heap.mover().reason.ends_with(std::strerror(error)));
      host.CompactAndVerify();
    });
  }
}

TEST_F(Sandbox, HeapKeepsItsDescriptorIfUserfaultfdIsDeniedLater) {
  RunInChildWithEachCollector([](const Options& options) {
    HostProgram host(options);
    FailSyscall(SYS_userfaultfd, EPERM);
    host.CompactAndVerify();
    EXPECT_GT(host.heap.statistics().faults, 0);
    EXPECT_EQ(RunInChild([&] { host.CompactAndVerify(); }), 0);
  });
}

TEST_F(Sandbox, HeapSurvivesAFilterInstalledDuringACompaction) {
  RunInChildWithEachCollector([](const Options& options) {
    HostProgram host(options);
    host.RunDuringCompaction([&] {
      FailSyscall(SYS_ioctl, EPERM);
      HostProgram::ResumeCollector();
      host.graph.Mutate(1000);
    });
    host.CompactAndVerify();
    for (const uint32_t call : {SYS_mremap, SYS_madvise, SYS_mincore}) FailSyscall(call, EPERM);
    host.CompactAndVerify();
  });
}

}  // namespace
}  // namespace lifeline::test

// Which mover is selected on which kernel, which system calls it makes, and when it stops retrying.

#include "runtime/os/page_mover.h"

#include <csignal>
#include <cstring>

#include "tests/runtime/os/host_program.h"
#include "tests/runtime/os/syscall_faults.h"
#include "tests/support/expected_movers.h"
#include "tests/support/seccomp.h"

namespace lifeline::test {
namespace {

constexpr uint64_t kArt17Mode = uint64_t{1} << 61;
constexpr uint64_t kArt16Modes = uint64_t{3} << 62;

class WithMove : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!IsMoverExpected("move")) GTEST_SKIP() << "this kernel is not expected to move pages";
  }
};

using MoverSelection = WithMove;

MoverChoice ProbeMoverOn(const KernelIdentity& identity) {
  const ScopedKernelIdentity kernel(identity);
  return ProbeMover();
}

TEST_F(MoverSelection, MovesOnAReleaseThatHasTheSwapCacheFix) {
  for (const char* release : {"6.12.37", "6.12.122+deb12-arm64", "6.16.0", "7.0.0"}) {
    EXPECT_EQ(ProbeMoverOn({.release = release}).name, "move") << release;
  }
}

TEST_F(MoverSelection, MovesOnAnOlderReleaseThatConfirmsTheFix) {
  for (const char* release : {"6.1.145-android14-11", "6.6.118-android15-8"}) {
    const ScopedKernelIdentity kernel({.release = release, .accepted_gki_modes = kArt17Mode});
    HostProgram host;
    EXPECT_EQ(host.heap.mover().name, "move") << release;
    host.CompactAndVerify();
  }
}

TEST_F(MoverSelection, CopiesOnAnOlderReleaseThatDoesNotConfirmTheFix) {
  for (const char* release : {"6.12.30-android16-5", "6.12.36", "6.8.0-45-generic", "6.14.11",
                              "6.1.128-android14-11", "6.6.77-android15-8", ""}) {
    for (const uint64_t modes : {uint64_t{0}, kArt16Modes}) {
      const MoverChoice choice = ProbeMoverOn({.release = release, .accepted_gki_modes = modes});
      EXPECT_EQ(choice.name, "copy") << release;
      EXPECT_TRUE(choice.reason.starts_with(std::string("Linux ") + release + " is not known"))
          << choice.reason;
    }
  }
}

TEST_F(MoverSelection, DoesNotBlameTheReleaseForAnotherFailure) {
  const ScopedSyscallFault fault(Syscall::kMove, EPERM);
  const MoverChoice choice = ProbeMoverOn({.release = "6.1.145", .accepted_gki_modes = kArt17Mode});
  EXPECT_EQ(choice.name, "copy");
  EXPECT_EQ(choice.reason, std::string("UFFDIO_MOVE failed: ") + std::strerror(EPERM));
}

TEST_F(MoverSelection, FindsTheMoveByEitherAnnouncement) {
  EXPECT_EQ(ProbeMoverOn({.release = "7.0.0", .announces_feature = false}).name, "move");
  EXPECT_EQ(ProbeMoverOn({.release = "7.0.0", .announces_ioctl = false}).name, "move");
  const MoverChoice choice =
      ProbeMoverOn({.release = "7.0.0", .announces_feature = false, .announces_ioctl = false});
  EXPECT_EQ(choice.name, "copy");
  EXPECT_TRUE(choice.reason.contains("no UFFDIO_MOVE")) << choice.reason;
}

TEST_F(MoverSelection, HonorsARequestForTheMoveWithoutConfirmation) {
  const ScopedKernelIdentity kernel({.release = "5.10.198", .announces_feature = false});
  EXPECT_EQ(os::PageMover(os::MoverKind::kMove).kind(), os::MoverKind::kMove);
  EXPECT_THROW(os::PageMover{os::MoverKind::kVectored}, Error);
}

using RequestedMover = WithSeccomp;

TEST_F(RequestedMover, MakesNoCallOfAnotherMover) {
  for (const std::string& mover : GetExpectedMovers()) {
    for (Options options : MakeSlidingAndEvacuatingOptions()) {
      options.mover = mover;
      const int status = RunInChild([&] {
        ASSERT_TRUE(KillOnCallsOfOtherMovers(mover));
        HostProgram host(options);
        host.CompactAndVerify();
        EXPECT_EQ(RunInChild([&] { host.CompactAndVerify(); }), 0);
      });
      EXPECT_EQ(status, 0) << options.collector << " with " << mover;
    }
  }
}

// This shows that the filter of the test above is effective.
TEST_F(RequestedMover, IsNeededUnderAFilterThatKillsOnMoves) {
  if (!IsMoverExpected("move")) GTEST_SKIP() << "this kernel is not expected to move pages";
  const int status = RunInChild([] {
    prctl(PR_SET_DUMPABLE, 0);
    ASSERT_TRUE(KillOnCallsOfOtherMovers("copy"));
    ProbeMover();
  });
  EXPECT_EQ(status, 128 + SIGSYS);
}

class MoveRetries : public WithMove {
 protected:
  static constexpr size_t kPageCount = 256;

  // Moves kPageCount pages in ranges of `range_pages` while moves fail with EAGAIN in the given
  // manner. Checks that each page either arrives or is refused once and stays at its source.
  void MovePagesWithEagain(size_t range_pages, FailureMode failure_mode) {
    const size_t page_bytes = PageSize();
    const os::Mapping from(kPageCount * page_bytes, "the test");
    const os::Mapping to(kPageCount * page_bytes, "the test");
    std::vector<os::PageRange> ranges;
    for (size_t page = 0; page < kPageCount; ++page) {
      const size_t offset = page * page_bytes;
      *reinterpret_cast<size_t*>(from.data() + offset) = page + 1;
      if (page % range_pages != 0) continue;
      ranges.push_back({to.data() + offset, from.data() + offset, range_pages * page_bytes});
    }
    os::PageMover mover(os::ParseMoverKind(mover_name_));
    ASSERT_TRUE(mover.RegisterRange(to.bytes()));
    std::vector<bool> is_refused(kPageCount);
    refused_count_ = 0;
    const ScopedSyscallFault fault(Syscall::kMove, EAGAIN, 1, failure_mode);
    mover.MovePages(ranges, [&](std::byte* page, std::byte* /*from*/) {
      is_refused[(page - to.data()) / page_bytes] = true;
      ++refused_count_;
    });
    ioctl_count_ = fault.injected_count();
    mover.UnregisterRange(to.bytes());
    EXPECT_EQ(std::count(is_refused.begin(), is_refused.end(), true), refused_count_);
    for (size_t page = 0; page < kPageCount; ++page) {
      const os::Mapping& location = is_refused[page] ? from : to;
      ASSERT_EQ(*reinterpret_cast<size_t*>(location.data() + page * page_bytes), page + 1);
    }
  }

  std::string mover_name_ = "move";
  size_t refused_count_ = 0;
  uint32_t ioctl_count_ = 0;
};

TEST_F(MoveRetries, AreBoundedForTheWholeBatch) {
  for (const char* name : {"move", "vectored"}) {
    if (!IsMoverExpected(name)) continue;
    mover_name_ = name;
    for (const size_t range_pages : {size_t{1}, kPageCount}) {
      MovePagesWithEagain(range_pages, FailureMode::kNothingDone);
      EXPECT_EQ(refused_count_, kPageCount);
      EXPECT_EQ(ioctl_count_, os::PageMover::kMaxStalledMoves);
    }
  }
}

TEST_F(MoveRetries, ContinueWhileTheKernelMakesProgress) {
  // Each ioctl moves half of its range, so only the last page of each of these 2 ranges stalls.
  MovePagesWithEagain(kPageCount / 2, FailureMode::kHalfDone);
  EXPECT_EQ(refused_count_, 2);
}

TEST_F(MoveRetries, DoNotRefusePagesThatMovedUnreported) {
  MovePagesWithEagain(kPageCount, FailureMode::kUnderReported);
  EXPECT_LE(refused_count_, kPageCount / 2);
  EXPECT_EQ(ioctl_count_, os::PageMover::kMaxStalledMoves);
}

}  // namespace
}  // namespace lifeline::test

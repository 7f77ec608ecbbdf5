#include "runtime/os/mover_probe.h"

#include <sys/utsname.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "lifeline/error.h"
#include "runtime/os/debugger.h"
#include "runtime/os/pages.h"
#include "runtime/os/userfaultfd_abi.h"

namespace lifeline::os {
namespace {

constexpr std::array<std::string_view, 4> kMoverNames = {"stw", "copy", "move", "vectored"};
constexpr int kMaxTestMoveAttempts = 4;

// The reason why a mover does not work, or nullopt if it works.
using ProbeFailure = std::optional<std::string>;

ProbeFailure DescribeFailure(const char* call, int error) {
  if (error == 0) return std::nullopt;
  return std::string(call) + " failed: " + std::strerror(error);
}

// Whether every kernel of `release`, such as "6.12.37", has the fix "mm: userfaultfd: fix race of
// userfaultfd_move and swap cache" of Linux 6.16-rc4. Later fixes of UFFDIO_MOVE concern large
// folios and write protection, and the heap uses neither.
bool ReleaseHasSwapCacheFix(const char* release) {
  int major = 0;
  int minor = 0;
  int patch = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): a missing number stays 0.
  std::sscanf(release, "%d.%d.%d", &major, &minor, &patch);
  if (major == 6 && minor == 12) return patch >= 37;
  return std::tuple(major, minor) >= std::tuple(6, 16);
}

// Performs the steps of a compaction on two pages. Call TryCopy first, and the other methods only
// if it succeeds.
class MoverProbe {
 public:
  explicit MoverProbe(Userfaultfd& uffd) : uffd_(uffd) {}

  ProbeFailure TryCopy() {
    if (auto failure = DescribeFailure("userfaultfd", uffd_.Open())) return failure;
    heap_.data()[0] = std::byte{1};
    if (IsLocked(heap_.data())) return "mlockall keeps pages from moving";
    if (!Remap(heap_.bytes(), shadow_.data())) {
      return DescribeFailure("mremap(MREMAP_DONTUNMAP)", errno);
    }
    if (auto failure = DescribeFailure("UFFDIO_REGISTER", uffd_.Register(heap_.bytes()))) {
      return failure;
    }
    return DescribeFailure("UFFDIO_COPY",
                           uffd_.Copy(heap_.data(), shadow_.data(), GetPageSize()).error);
  }

  ProbeFailure TryMoveVector() {
    if (!uffd_.has_move_vector()) {
      return "this kernel has no UFFDIO_MOVEV, which kernel-patches/ adds";
    }
    return DescribeFailure("UFFDIO_MOVEV", MoveTestPage([&](const PageRange& page) {
                             return uffd_.MoveVector({&page, 1});
                           }));
  }

  // With `require_fix`, it also fails unless the kernel is known to have the swap-cache fix.
  ProbeFailure TryMove(bool require_fix) {
    if (!uffd_.has_move()) {
      return "this kernel has no UFFDIO_MOVE, which Linux 6.8 and kernel-patches/ add";
    }
    utsname system{};
    uname(&system);
    // A backported fix does not show in the release, so ask the kernel with the mode bit that
    // ART 17 uses. Bits 62 and 63, which ART 16 uses, are not known to imply this fix.
    const bool needs_confirmation = require_fix && !ReleaseHasSwapCacheFix(system.release);
    const int error = MoveTestPage([&](const PageRange& page) {
      return uffd_.Move(page, needs_confirmation ? kUffdioMoveModeConfirmFixed : 0);
    });
    if (needs_confirmation && error == EINVAL) {
      return std::string("Linux ") + system.release +
             " is not known to have the fix for UFFDIO_MOVE's race with the swap cache: it is not "
             "6.12.37+ or 6.16+, and it rejects mode bit 61, by which GKI confirms the fix";
    }
    return DescribeFailure("UFFDIO_MOVE", error);
  }

 private:
  // Returns the errno value of the last call of `move`, or 0.
  int MoveTestPage(const auto& move) {
    const PageRange page{heap_.data() + GetPageSize(), shadow_.data(), GetPageSize()};
    for (int attempt = 1;; ++attempt) {
      // If another thread forks, the page becomes shared and the move fails with EBUSY. A write
      // makes it exclusive again.
      *static_cast<volatile std::byte*>(page.from) = std::byte{1};
      const int error = move(page).error;
      if ((error != EBUSY && error != EAGAIN) || attempt == kMaxTestMoveAttempts) return error;
    }
  }

  Userfaultfd& uffd_;
  const Mapping heap_{2 * GetPageSize(), "the page mover's probe"};
  const Mapping shadow_{2 * GetPageSize(), "the page mover's probe"};
};

ProbeFailure TryRequestedMover(MoverKind kind, Userfaultfd& uffd) {
  if (kind == MoverKind::kStw) return std::nullopt;
  MoverProbe probe(uffd);
  if (auto failure = probe.TryCopy()) return failure;
  if (kind == MoverKind::kCopy) return std::nullopt;
  return kind == MoverKind::kMove ? probe.TryMove(/*require_fix=*/false) : probe.TryMoveVector();
}

MoverSelection SelectBestMover(Userfaultfd& uffd) {
  if (IsDebuggerAttached()) {
    return {MoverKind::kStw, "a debugger is attached, and would stop at each fault"};
  }
  MoverProbe probe(uffd);
  if (const auto failure = probe.TryCopy()) return {MoverKind::kStw, *failure};
  // UFFDIO_MOVEV shares no code with upstream's UFFDIO_MOVE, so it needs no confirmation.
  const ProbeFailure vector_failure = probe.TryMoveVector();
  if (!vector_failure) return {MoverKind::kVectored, "UFFDIO_MOVEV moved a test page"};
  const std::string prefix = uffd.has_move_vector() ? *vector_failure + "; " : "";
  if (const auto failure = probe.TryMove(/*require_fix=*/true)) {
    return {MoverKind::kCopy, prefix + *failure};
  }
  return {MoverKind::kMove, prefix + "UFFDIO_MOVE moved a test page"};
}

}  // namespace

std::string_view NameOf(MoverKind kind) { return kMoverNames[static_cast<size_t>(kind)]; }

std::optional<MoverKind> ParseMoverKind(std::string_view name) {
  if (name == "auto") return std::nullopt;
  std::string valid_names = "auto";
  for (size_t i = 0; i < kMoverNames.size(); ++i) {
    if (name == kMoverNames[i]) return static_cast<MoverKind>(i);
    valid_names.append(", ").append(kMoverNames[i]);
  }
  throw UsageError("there is no mover '" + std::string(name) + "': choose from " + valid_names);
}

MoverSelection SelectMover(std::optional<MoverKind> requested, Userfaultfd& uffd) {
  if (!requested) return SelectBestMover(uffd);
  if (const auto failure = TryRequestedMover(*requested, uffd)) {
    throw Error("the mover '" + std::string(NameOf(*requested)) + "' does not work here (" +
                *failure + "); use the mover 'auto'");
  }
  return {*requested, "it was requested"};
}

}  // namespace lifeline::os

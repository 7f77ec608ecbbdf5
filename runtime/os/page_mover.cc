#include "runtime/os/page_mover.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "runtime/os/check.h"
#include "runtime/os/pages.h"
#include "runtime/os/userfaultfd_abi.h"

namespace lifeline::os {
namespace {

constexpr size_t kZeroBufferBytes = 256UZ * 1024;
// The attempts for one page after a transient error. EAGAIN without progress means that the kernel
// lost a race, for example with page-out.
constexpr int kMaxTransientAttempts = 4;
// After any other error there is one attempt for the rest of the range and one for the page alone.
constexpr int kMaxPermanentAttempts = 2;
// How long a compaction waits for memory before it aborts the process.
constexpr int kCopyTimeoutMilliseconds = 10'000;

bool IsTransientError(int error) { return error == EAGAIN || error == ENOMEM || error == EINTR; }

// The source is checked too, because mlockall or a debugger may have faulted the destination in.
bool HasFirstPageMoved(const PageRange& range) {
  return !IsMissing(range.to) && !IsAnyResident({range.from, GetPageSize()});
}

Bytes FindLeadingMissingPages(Bytes pages) {
  size_t bytes = 0;
  while (bytes < pages.size() && IsMissing(pages.data() + bytes)) bytes += GetPageSize();
  return pages.first(bytes);
}

// usleep is a cancellation point, and could terminate a thread that has claimed a page.
void SleepOneMillisecond() {
  const timespec duration{.tv_sec = 0, .tv_nsec = 1'000'000};
  syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &duration, nullptr);
}

// If the process continued, the program would read zeros in place of its objects.
[[noreturn]] void AbortCompaction() {
  constexpr std::string_view kMessage =
      "lifeline: the kernel refuses both UFFDIO_COPY and mremap in the middle of a compaction; "
      "allow one of them, or use the mover stw\n";
  syscall(SYS_write, STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

}  // namespace

PageMover::PageMover(std::optional<MoverKind> requested)
    : selection_(SelectMover(requested, uffd_)), zeros_(kZeroBufferBytes, "the page mover") {}

void PageMover::CloseDescriptor() { uffd_.Close(); }

void PageMover::OpenDescriptor() {
  if (kind() != MoverKind::kStw) uffd_.Open();
}

bool PageMover::RegisterRange(Bytes pages) {
  if (kind() == MoverKind::kStw || uffd_.Open() != 0) return false;
  const int error = uffd_.Register(pages);
  // The kernel could not split a VMA, and may have registered the VMAs before that one.
  if (error == ENOMEM) UnregisterRange(pages);
  return error == 0;
}

void PageMover::UnregisterRange(Bytes pages) {
  // Closing the descriptor cannot fail, and unregisters every range.
  if (uffd_.Unregister(pages) != 0) uffd_.Close();
}

void PageMover::MovePages(std::span<const PageRange> ranges,
                          const RefusedPageCallback& on_refused) {
  DCHECK(ranges.empty() || can_move());
  int stall_count = 0;
  while (!ranges.empty()) {
    size_t moved_bytes = 0;
    if (kind() == MoverKind::kVectored && stall_count < kMaxStalledMoves) {
      const TransferResult result =
          MoveAndCount(ranges.first(std::min(ranges.size(), kUffdioMovevMaxRanges)), stall_count);
      moved_bytes = result.bytes;
      for (; !ranges.empty() && moved_bytes >= ranges.front().bytes; ranges = ranges.subspan(1)) {
        moved_bytes -= ranges.front().bytes;
      }
      if (result.error == 0 || ranges.empty()) continue;
    }
    const PageRange& next = ranges.front();
    MoveRange({next.to + moved_bytes, next.from + moved_bytes, next.bytes - moved_bytes},
              on_refused, stall_count);
    ranges = ranges.subspan(1);
  }
}

void PageMover::MoveRange(PageRange range, const RefusedPageCallback& on_refused,
                          int& stall_count) {
  int attempts = 0;
  for (size_t offset = 0; offset < range.bytes;) {
    // A range can fail as a whole, for example if it spans two VMAs, so a retry is for one page.
    const size_t bytes = attempts == 0 ? range.bytes - offset : GetPageSize();
    const PageRange part{range.to + offset, range.from + offset, bytes};
    const TransferResult result = stall_count < kMaxStalledMoves
                                      ? MoveAndCount({&part, 1}, stall_count)
                                      : TransferResult{.bytes = 0, .error = EAGAIN};
    const int max_attempts = result.error == EAGAIN ? kMaxTransientAttempts : kMaxPermanentAttempts;
    // An ioctl can move more than it reports, even when it reports nothing. So a page is refused
    // only if it is not at its destination.
    if (result.bytes != 0 || HasFirstPageMoved(part)) {
      offset += std::max(result.bytes, GetPageSize());
    } else if (++attempts < max_attempts && stall_count < kMaxStalledMoves) {
      continue;
    } else {
      on_refused(part.to, part.from);
      offset += GetPageSize();
    }
    attempts = 0;
  }
}

TransferResult PageMover::MoveAndCount(std::span<const PageRange> ranges, int& stall_count) {
  DCHECK(kind() == MoverKind::kVectored || ranges.size() == 1);
  const TransferResult result =
      kind() == MoverKind::kVectored ? uffd_.MoveVector(ranges) : uffd_.Move(ranges.front());
  if (result.bytes == 0 && result.error == EAGAIN) ++stall_count;
  size_t started_ranges = 0;
  for (size_t bytes = 0; bytes < result.bytes;) bytes += ranges[started_ranges++].bytes;
  ++counts_.move_calls;
  counts_.move_ranges += started_ranges;
  counts_.pages_moved += result.bytes / GetPageSize();
  return result;
}

int PageMover::CopyToMissingPages(std::byte* to, const std::byte* from, size_t bytes) {
  int attempts = 0;
  for (size_t offset = 0; offset < bytes;) {
    const TransferResult result = uffd_.Copy(to + offset, from + offset, bytes - offset);
    if (result.bytes != 0 || result.error == EEXIST) {
      offset += std::max(result.bytes, GetPageSize());
      attempts = 0;
    } else if (!IsTransientError(result.error) || ++attempts == kMaxTransientAttempts) {
      return result.error;
    }
  }
  return 0;
}

void PageMover::CopyPages(std::byte* to, const std::byte* from, size_t bytes) {
  DCHECK(kind() != MoverKind::kStw);
  counts_.bytes_copied += bytes;
  if (uffd_.Copy(to, from, bytes).error == 0) return;
  // After a failure, only the pages themselves show which of them are present. They are retried one
  // at a time, because the kernel refuses a range that spans two VMAs.
  int slept_milliseconds = 0;
  for (size_t offset = 0; offset < bytes; offset += GetPageSize()) {
    while (IsMissing(to + offset)) {
      CopyToMissingPages(to + offset, from + offset, GetPageSize());
      const Bytes missing = FindLeadingMissingPages({to + offset, bytes - offset});
      if (missing.empty() || ReplacePages(missing, from + offset)) break;
      if (++slept_milliseconds == kCopyTimeoutMilliseconds) AbortCompaction();
      SleepOneMillisecond();
    }
  }
}

void PageMover::ZeroPages(Bytes pages) {
  if (kind() == MoverKind::kStw) return;
  // This copies zeros, because the shared page of UFFDIO_ZEROPAGE would fault again when written.
  for (size_t offset = 0; offset < pages.size(); offset += kZeroBufferBytes) {
    const size_t bytes = std::min(kZeroBufferBytes, pages.size() - offset);
    const int error = CopyToMissingPages(pages.data() + offset, zeros_.data(), bytes);
    if (error == 0) continue;
    // No thread has claimed these pages, so ReplacePages could discard another thread's stores.
    // Instead, the caller faults repeatedly until the relocation ends.
    if (error != ENOENT) sched_yield();
    return;
  }
}

}  // namespace lifeline::os

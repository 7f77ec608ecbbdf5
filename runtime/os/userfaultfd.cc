#include "runtime/os/userfaultfd.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/os/check.h"
#include "runtime/os/userfaultfd_abi.h"

namespace lifeline::os {
namespace {

uint64_t ToAddress(const std::byte* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// After a failure, the ioctl's output field `reported_bytes` holds the bytes transferred, a negated
// errno value, or the zero that it was initialized with.
TransferResult MakeTransferResult(int error, int64_t reported_bytes, size_t requested_bytes) {
  if (error == 0) return {requested_bytes, 0};
  return {static_cast<size_t>(std::max<int64_t>(reported_bytes, 0)), error};
}

}  // namespace

int Userfaultfd::Open() {
  if (fd_ >= 0) return 0;
  // An unprivileged process may handle only faults from user mode, and the heap needs no others.
  fd_ = static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | kUffdUserModeOnly));
  // Kernels before Linux 5.11 reject that flag.
  if (fd_ < 0 && errno == EINVAL) fd_ = static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC));
  if (fd_ < 0) return errno;
  // The kernel replies with all its features. UFFDIO_MOVE works without having been requested.
  uffdio_api api{.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS, .ioctls = 0};
  const int error = CallIoctl(UFFDIO_API, &api);
  if (error != 0) Close();
  if ((api.features & kUffdFeatureMove) != 0) has_move_ = true;
  return error;
}

void Userfaultfd::Close() {
  if (const int fd = fd_.exchange(-1); fd >= 0) close(fd);
}

int Userfaultfd::CallIoctl(unsigned long request, void* argument) {
  ++ioctl_count_;
  return ioctl(fd_, request, argument) == 0 ? 0 : errno;
}

int Userfaultfd::Register(Bytes pages) {
  DCHECK(IsPageAligned(pages));
  uffdio_register call{.range = {ToAddress(pages.data()), pages.size()},
                       .mode = UFFDIO_REGISTER_MODE_MISSING,
                       .ioctls = 0};
  const int error = CallIoctl(UFFDIO_REGISTER, &call);
  // The backport in kernel-patches/ announces its moves only here, and not by UFFD_FEATURE_MOVE.
  if ((call.ioctls >> kUffdioMoveNumber & 1) != 0) has_move_ = true;
  if ((call.ioctls >> kUffdioMovevNumber & 1) != 0) has_move_vector_ = true;
  return error;
}

int Userfaultfd::Unregister(Bytes pages) {
  DCHECK(IsPageAligned(pages));
  uffdio_range range{ToAddress(pages.data()), pages.size()};
  return CallIoctl(UFFDIO_UNREGISTER, &range);
}

// Copies and moves pass DONTWAKE, because no thread sleeps on a descriptor that raises SIGBUS.
TransferResult Userfaultfd::Copy(std::byte* to, const std::byte* from, size_t bytes) {
  DCHECK(IsPageAligned({to, bytes}));
  uffdio_copy call{ToAddress(to), ToAddress(from), bytes, UFFDIO_COPY_MODE_DONTWAKE, 0};
  const int error = CallIoctl(UFFDIO_COPY, &call);
  return MakeTransferResult(error, call.copy, bytes);
}

TransferResult Userfaultfd::Move(const PageRange& range, uint64_t extra_mode) {
  DCHECK(has_move_);
  DCHECK(IsPageAligned({range.to, range.bytes}) && IsPageAligned({range.from, range.bytes}));
  UffdioMove call{ToAddress(range.to), ToAddress(range.from), range.bytes,
                  kUffdioMoveModeDontWake | extra_mode, 0};
  const int error = CallIoctl(kUffdioMove, &call);
  return MakeTransferResult(error, call.move, range.bytes);
}

TransferResult Userfaultfd::MoveVector(std::span<const PageRange> ranges) {
  static_assert(
      offsetof(PageRange, from) == 8 && offsetof(PageRange, bytes) == 16 && sizeof(PageRange) == 24,
      "the kernel reads the ranges in place");
  DCHECK(has_move_vector_ && ranges.size() <= kUffdioMovevMaxRanges);
  // Without the UNSHARE mode the kernel refuses a page that would have to be copied, so the heap
  // makes that copy itself and counts it.
  UffdioMovev call{ToAddress(std::as_bytes(ranges).data()), ranges.size(), kUffdioMoveModeDontWake,
                   0, 0};
  const int error = CallIoctl(kUffdioMovev, &call);
  return {call.moved, error};
}

}  // namespace lifeline::os

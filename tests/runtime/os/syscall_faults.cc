#include "tests/runtime/os/syscall_faults.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "runtime/os/mapping.h"
#include "runtime/os/userfaultfd_abi.h"

extern "C" int __real_ioctl(int fd, unsigned long request, void* argument);
extern "C" int __real_madvise(void* address, size_t bytes, int advice);
extern "C" void* __real_mremap(void* from, size_t bytes, size_t new_bytes, int flags, void* to);
extern "C" int __real_uname(utsname* system);

namespace lifeline::test {
namespace {

struct FaultRule {
  std::atomic<int> error;
  std::atomic<uint32_t> period;
  std::atomic<FailureMode> failure_mode;
  std::atomic<uint32_t> call_count;
  std::atomic<uint32_t> injected_count;
};

std::array<FaultRule, static_cast<size_t>(Syscall::kOtherAdvice) + 1> fault_rules;

std::atomic<const KernelIdentity*> fake_identity;

FaultRule& GetFaultRule(Syscall call) { return fault_rules[static_cast<size_t>(call)]; }

// Counts a call, and returns the errno value that it must fail with, or 0.
int GetInjectedError(Syscall call) {
  FaultRule& rule = GetFaultRule(call);
  const int error = rule.error;
  if (error == 0 || rule.call_count++ % rule.period != 0) return 0;
  ++rule.injected_count;
  return error;
}

int FailWithErrno(int error) {
  errno = error;
  return -1;
}

size_t RoundHalfToPages(size_t bytes) { return bytes / os::GetPageSize() / 2 * os::GetPageSize(); }

// UFFDIO_COPY's argument is laid out like UFFDIO_MOVE's.
int InterceptCopyOrMove(Syscall call, int fd, unsigned long request, os::UffdioMove& range) {
  const int error = GetInjectedError(call);
  if (error == 0) return __real_ioctl(fd, request, &range);
  const FailureMode failure_mode = GetFaultRule(call).failure_mode;
  os::UffdioMove half = range;
  half.len = RoundHalfToPages(range.len);
  half.move = -error;
  if (failure_mode != FailureMode::kNothingDone && half.len != 0) __real_ioctl(fd, request, &half);
  range.move = failure_mode == FailureMode::kHalfDone ? half.move : -error;
  return FailWithErrno(error);
}

int InterceptIoctl(int fd, unsigned long request, void* argument) {
  if (request == UFFDIO_COPY || request == os::kUffdioMove) {
    return InterceptCopyOrMove(request == UFFDIO_COPY ? Syscall::kCopy : Syscall::kMove, fd,
                               request, *static_cast<os::UffdioMove*>(argument));
  }
  int error = 0;
  if (request == UFFDIO_API) error = GetInjectedError(Syscall::kApi);
  if (request == UFFDIO_REGISTER) error = GetInjectedError(Syscall::kRegister);
  if (request == UFFDIO_UNREGISTER) error = GetInjectedError(Syscall::kUnregister);
  if (request == os::kUffdioMovev) error = GetInjectedError(Syscall::kMove);
  return error == 0 ? __real_ioctl(fd, request, argument) : FailWithErrno(error);
}

// Edits the arguments and replies of the ioctls in which kernels differ. The numbers are spelled
// out, so that they are independent of the library's.
int InterceptIoctlAs(const KernelIdentity& identity, int fd, unsigned long request,
                     void* argument) {
  constexpr uint64_t kOne = 1;
  if (request == os::kUffdioMove) {
    uint64_t& mode = static_cast<os::UffdioMove*>(argument)->mode;
    mode &= ~identity.accepted_gki_modes;
    if (mode >> 61 != 0) return FailWithErrno(EINVAL);
  }
  const int result = InterceptIoctl(fd, request, argument);
  if (request == UFFDIO_API) {
    uint64_t features = static_cast<uffdio_api*>(argument)->features & ~(kOne << 16);
    if (identity.announces_feature) features |= kOne << 16;
    static_cast<uffdio_api*>(argument)->features = features;
  } else if (request == UFFDIO_REGISTER) {
    static_cast<uffdio_register*>(argument)->ioctls &=
        ~(kOne << 0x30 | (identity.announces_ioctl ? 0 : kOne << 0x05));
  }
  return result;
}

int InterceptMadvise(void* address, size_t bytes, int advice) {
  constexpr int kDontNeedLocked = 24;
  Syscall call = advice == MADV_POPULATE_WRITE ? Syscall::kPopulate : Syscall::kOtherAdvice;
  if (advice == MADV_DONTNEED || advice == kDontNeedLocked) call = Syscall::kRelease;
  const int error = GetInjectedError(call);
  if (error == 0) return __real_madvise(address, bytes, advice);
  if (GetFaultRule(call).failure_mode == FailureMode::kHalfDone)
    __real_madvise(address, RoundHalfToPages(bytes), advice);
  return FailWithErrno(error);
}

void* InterceptMremap(void* from, size_t bytes, int flags, void* to) {
  const int error = GetInjectedError(Syscall::kRemap);
  if (error == 0) return __real_mremap(from, bytes, bytes, flags, to);
  const FailureMode failure_mode = GetFaultRule(Syscall::kRemap).failure_mode;
  if (failure_mode == FailureMode::kUnmapped) munmap(to, bytes);
  // Move much less than half of the range, so that there are objects on both sides of the split.
  const size_t part = RoundHalfToPages(bytes / 16);
  if (failure_mode == FailureMode::kHalfDone) __real_mremap(from, part, part, flags, to);
  FailWithErrno(error);
  return MAP_FAILED;
}

}  // namespace

ScopedSyscallFault::ScopedSyscallFault(Syscall call, int error, uint32_t period,
                                       FailureMode failure_mode)
    : call_(call) {
  FaultRule& rule = GetFaultRule(call);
  rule.period = period;
  rule.failure_mode = failure_mode;
  rule.call_count = rule.injected_count = 0;
  rule.error = error;
}

ScopedSyscallFault::~ScopedSyscallFault() { GetFaultRule(call_).error = 0; }

uint32_t ScopedSyscallFault::injected_count() const { return GetFaultRule(call_).injected_count; }

ScopedKernelIdentity::ScopedKernelIdentity(const KernelIdentity& identity) : identity_(identity) {
  fake_identity = &identity_;
}

ScopedKernelIdentity::~ScopedKernelIdentity() { fake_identity = nullptr; }

}  // namespace lifeline::test

extern "C" int __wrap_uname(utsname* system) {
  const int result = __real_uname(system);
  if (const auto* const identity = lifeline::test::fake_identity.load()) {
    std::snprintf(system->release, sizeof(system->release), "%s", identity->release);
  }
  return result;
}

extern "C" int __wrap_ioctl(int fd, unsigned long request, void* argument) {
  if (const auto* const identity = lifeline::test::fake_identity.load()) {
    return lifeline::test::InterceptIoctlAs(*identity, fd, request, argument);
  }
  return lifeline::test::InterceptIoctl(fd, request, argument);
}

extern "C" int __wrap_madvise(void* address, size_t bytes, int advice) {
  return lifeline::test::InterceptMadvise(address, bytes, advice);
}

extern "C" void* __wrap_mremap(void* from, size_t bytes, size_t /*new_bytes*/, int flags,
                               void* to) {
  return lifeline::test::InterceptMremap(from, bytes, flags, to);
}

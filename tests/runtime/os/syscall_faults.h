#pragma once

// Fault injection for system calls. The linker's --wrap redirects the library's calls of ioctl,
// madvise, mremap and uname to syscall_faults.cc.

#include <cstdint>

namespace lifeline::test {

enum class Syscall : uint8_t {
  kApi,
  kRegister,
  kUnregister,
  kCopy,
  kMove,
  kRemap,
  kRelease,
  kPopulate,
  kOtherAdvice,
};

// What a failing call has done before it returns its error.
enum class FailureMode : uint8_t {
  kNothingDone,
  kHalfDone,       // Half of the range, which the call reports if it has a byte count.
  kUnderReported,  // Half of the range, but the call reports no progress.
  kUnmapped,       // mremap has unmapped its destination.
};

// For the lifetime of this object, one in every `period` calls of `call` fails with `error`.
class ScopedSyscallFault {
 public:
  ScopedSyscallFault(Syscall call, int error, uint32_t period = 1,
                     FailureMode failure_mode = FailureMode::kNothingDone);
  ScopedSyscallFault(const ScopedSyscallFault&) = delete;
  ScopedSyscallFault& operator=(const ScopedSyscallFault&) = delete;
  ~ScopedSyscallFault();

  uint32_t injected_count() const;

 private:
  Syscall call_;
};

// What a kernel says about its UFFDIO_MOVE.
struct KernelIdentity {
  const char* release;
  bool announces_feature = true;    // UFFD_FEATURE_MOVE, in the reply to UFFDIO_API.
  bool announces_ioctl = true;      // Bit 0x05, in the reply to UFFDIO_REGISTER.
  uint64_t accepted_gki_modes = 0;  // Which of the mode bits 61 to 63 it accepts.
};

// For the lifetime of this object, the kernel appears to have `identity` and no UFFDIO_MOVEV. The
// real kernel performs the moves.
class ScopedKernelIdentity {
 public:
  explicit ScopedKernelIdentity(const KernelIdentity& identity);
  ScopedKernelIdentity(const ScopedKernelIdentity&) = delete;
  ScopedKernelIdentity& operator=(const ScopedKernelIdentity&) = delete;
  ~ScopedKernelIdentity();

 private:
  const KernelIdentity identity_;
};

}  // namespace lifeline::test

#pragma once

// Seccomp filters for tests. A filter applies to every thread of the process and to its children,
// and cannot be removed, so install it in a child process. Each function returns false if the
// kernel does not support the filter.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/os/userfaultfd_abi.h"

namespace lifeline::test {

inline bool InstallSeccompFilter(std::vector<sock_filter> program) {
  const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0;
}

// `action` is a SECCOMP_RET_ value.
inline bool FilterSyscall(uint32_t number, uint32_t action) {
  return InstallSeccompFilter({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

// Makes the system call `number` fail with the errno value `error`.
inline bool FailSyscall(uint32_t number, uint32_t error) {
  return FilterSyscall(number, SECCOMP_RET_ERRNO | error);
}

// Kills the process with SIGSYS when it makes the ioctl `request`.
inline bool KillOnIoctl(uint32_t request) {
  return InstallSeccompFilter({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, request, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

// Kills the process with SIGSYS when it makes a userfaultfd call that `mover` does not need.
inline bool KillOnCallsOfOtherMovers(std::string_view mover) {
  return (mover != "stw" || FilterSyscall(SYS_userfaultfd, SECCOMP_RET_KILL_PROCESS)) &&
         (mover == "move" || KillOnIoctl(os::kUffdioMove)) &&
         (mover == "vectored" || KillOnIoctl(os::kUffdioMovev));
}

}  // namespace lifeline::test

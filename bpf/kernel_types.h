// SPDX-License-Identifier: GPL-2.0
// The few kernel fields that the probes read. libbpf finds their offsets in the running kernel's
// BTF, so one object serves every kernel on both architectures, and building it needs no vmlinux.h.
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___x86 {
  unsigned long si;
  unsigned long dx;
};

struct pt_regs___arm64 {
  unsigned long long regs[31];
};

struct bpf_perf_event_data {
  unsigned long long addr;
};

struct kernel_siginfo {
  int si_code;
  union {
    struct {
      void* _addr;
    } _sigfault;
  } _sifields;
};

struct k_sigaction {
  struct {
    void (*sa_handler)(int);
  } sa;
};

#pragma clang attribute pop

// These constants have the same values on x86-64 and arm64.
enum { kSigBus = 7, kBusAdrErr = 2, kSigIgn = 1, kEagain = 11, kUffdIoctlType = 0xaa };

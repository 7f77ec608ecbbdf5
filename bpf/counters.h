// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// The counters that the BPF programs update. The loader reads them through a shared mapping.
#pragma once

#include <linux/types.h>

// Each power of two is divided into 32 buckets, so a bucket's midpoint is within 1.6% of its
// values.
enum { kSubBucketBits = 5, kSubBuckets = 1 << kSubBucketBits, kBuckets = 36 * kSubBuckets };

struct Histogram {
  __u64 total_ns;
  __u64 buckets[kBuckets];
};

// Userfaultfd's ioctls, by the number field of their request code.
enum {
  kIoctlRegister = 0x00,
  kIoctlUnregister = 0x01,
  kIoctlWake = 0x02,
  kIoctlCopy = 0x03,
  kIoctlZeropage = 0x04,
  kIoctlMove = 0x05,
  kIoctlWriteProtect = 0x06,
  kIoctlContinue = 0x07,
  kIoctlPoison = 0x08,
  kIoctlMoveVector = 0x30,  // From kernel-patches/.
  kIoctlApi = 0x3f,
  kIoctlKinds = 0x40,
};

struct IoctlCounters {
  __u64 calls;
  __u64 failures;
  __u64 pages;
  struct Histogram latency;
};

// The first five are x86's `enum tlb_flush_reason`.
enum {
  kFlushTaskSwitch,
  kFlushReceived,
  kFlushLocal,
  kFlushLocalMm,
  kFlushSent,
  kFlushSinglePage,
  kFlushKinds,
};

struct Counters {
  __u64 faults;
  struct Histogram fault;     // From the trap to sigreturn: the sum of the next three.
  struct Histogram delivery;  // From the trap until the kernel picks the signal's handler.
  struct Histogram handler;
  struct Histogram handler_ioctls;
  struct IoctlCounters ioctls[kIoctlKinds];
  __u64 flushes[kFlushKinds];
};

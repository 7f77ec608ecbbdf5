// SPDX-License-Identifier: GPL-2.0
// Times one process's userfaultfd faults and ioctls, and counts its TLB flushes. The histograms are
// kept in the kernel, so there is no stream of events that a slow reader could overflow.

#include <linux/bpf.h>
// libbpf's headers need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "counters.h"
#include "kernel_types.h"

char kLicense[] SEC("license") = "GPL";

// The loader sets these constants before it loads the programs.
const volatile long ioctl_syscall;
const volatile long sigreturn_syscall;
const volatile __u32 page_shift;

// The loader sets these once the target process exists. If the kernel has pid namespaces,
// `target_pid` is the pid in the target's own namespace.
__u64 target_namespace_device;
__u64 target_namespace_inode;
__u32 target_pid;

struct Counters counters;

// One running invocation of a signal handler.
struct SignalFrame {
  __u64 trap_ns;  // Zero unless the handler serves a fault whose trap was recorded.
  __u64 delivery_ns;
  __u64 ioctl_ns;
};

enum { kMaxFrames = 8 };

struct ThreadState {
  __u64 trap_ns;
  __u64 trap_address;
  __u64 ioctl_start_ns;  // Zero outside a userfaultfd ioctl.
  __u64 ioctl_argument;
  __u32 ioctl_kind;
  // Handlers nest. `frames` is a ring buffer, so that handlers that exit by longjmp cannot fill it.
  __u32 depth;
  struct SignalFrame frames[kMaxFrames];
};

// The map is LRU, so the entries of threads that have exited are evicted.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, __u32);
  __type(value, struct ThreadState);
} threads SEC(".maps");

static const struct ThreadState kNewThread;

// Returns the address of `array[index]`, with `index` clamped to the last element. The check is in
// assembly because the compiler may remove one written in C, or apply it to a copy of the index,
// which older verifiers cannot follow.
#define BOUNDED_ELEMENT(array, index)                            \
  ({                                                             \
    __u64 bounded = (index);                                     \
    asm volatile("if %0 <= %1 goto +1; %0 = %1"                  \
                 : "+r"(bounded)                                 \
                 : "i"(sizeof(array) / sizeof((array)[0]) - 1)); \
    &(array)[bounded];                                           \
  })

static __always_inline int IsTargetProcess(void) {
  if (target_pid == 0) return 0;
  if (target_namespace_inode == 0) return bpf_get_current_pid_tgid() >> 32 == target_pid;
  struct bpf_pidns_info ids;
  return bpf_get_ns_current_pid_tgid(target_namespace_device, target_namespace_inode, &ids,
                                     sizeof(ids)) == 0 &&
         ids.tgid == target_pid;
}

static __always_inline struct ThreadState* FindThread(void) {
  const __u32 tid = bpf_get_current_pid_tgid();
  return bpf_map_lookup_elem(&threads, &tid);
}

static __always_inline struct ThreadState* FindOrAddThread(void) {
  struct ThreadState* thread = FindThread();
  if (thread) return thread;
  const __u32 tid = bpf_get_current_pid_tgid();
  bpf_map_update_elem(&threads, &tid, &kNewThread, BPF_NOEXIST);
  return FindThread();
}

static __always_inline struct SignalFrame* GetTopFrame(struct ThreadState* thread) {
  return BOUNDED_ELEMENT(thread->frames, thread->depth % kMaxFrames);
}

static __noinline __u64 GetBucketIndex(__u64 ns) {
  __u64 shift = 0;
#pragma unroll
  for (int step = 32; step > 0; step /= 2) {
    if (ns >> (shift + step) >= kSubBuckets) shift += step;
  }
  return shift * kSubBuckets + (ns >> shift);
}

static __always_inline void RecordLatency(struct Histogram* histogram, __u64 ns) {
  __sync_fetch_and_add(BOUNDED_ELEMENT(histogram->buckets, GetBucketIndex(ns)), 1);
  __sync_fetch_and_add(&histogram->total_ns, ns);
}

// Runs at every page fault. A fault is known to be userfaultfd's only when a SIGBUS follows.
SEC("perf_event")
int OnTrap(struct bpf_perf_event_data* event) {
  struct ThreadState* thread = IsTargetProcess() ? FindOrAddThread() : NULL;
  if (!thread) return 0;
  thread->trap_ns = bpf_ktime_get_ns();
  thread->trap_address = event->addr;
  return 0;
}

SEC("raw_tp/signal_deliver")
int OnSignal(struct bpf_raw_tracepoint_args* context) {
  if (!IsTargetProcess()) return 0;
  const struct kernel_siginfo* info = (void*)context->args[1];
  const struct k_sigaction* action = (void*)context->args[2];
  if ((unsigned long)BPF_CORE_READ(action, sa.sa_handler) <= kSigIgn) return 0;
  const int is_fault =
      (int)context->args[0] == kSigBus && BPF_CORE_READ(info, si_code) == kBusAdrErr;
  if (is_fault) __sync_fetch_and_add(&counters.faults, 1);

  struct ThreadState* thread = FindOrAddThread();
  if (!thread) return 0;
  ++thread->depth;
  struct SignalFrame* frame = GetTopFrame(thread);
  *frame = (struct SignalFrame){.delivery_ns = bpf_ktime_get_ns()};
  if (!is_fault) return 0;
  // The kernel skips OnTrap while another BPF operation is active on the CPU, and then the last
  // trap is for another page. The top byte is ignored, because on arm64 it may hold a tag.
  const __u64 address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
  if ((address ^ thread->trap_address) << 8 >> 8 >> page_shift == 0) {
    frame->trap_ns = thread->trap_ns;
  }
  thread->trap_ns = 0;
  return 0;
}

static __always_inline void LeaveHandler(void) {
  const __u64 now = bpf_ktime_get_ns();
  struct ThreadState* thread = FindThread();
  if (!thread || thread->depth == 0) return;
  struct SignalFrame* frame = GetTopFrame(thread);
  --thread->depth;
  if (frame->trap_ns == 0) return;
  RecordLatency(&counters.fault, now - frame->trap_ns);
  RecordLatency(&counters.delivery, frame->delivery_ns - frame->trap_ns);
  RecordLatency(&counters.handler, now - frame->delivery_ns - frame->ioctl_ns);
  RecordLatency(&counters.handler_ioctls, frame->ioctl_ns);
  frame->trap_ns = 0;
}

static __always_inline void EnterIoctl(const void* registers) {
  const struct pt_regs___x86* x86 = registers;
  const struct pt_regs___arm64* arm64 = registers;
  const int is_x86 = bpf_core_field_exists(x86->si);
  const __u32 command = is_x86 ? BPF_CORE_READ(x86, si) : BPF_CORE_READ(arm64, regs[1]);
  const __u32 kind = command & 0xff;
  // The request code without a size is /dev/userfaultfd's, which only creates a descriptor.
  if ((command >> 8 & 0xff) != kUffdIoctlType || kind >= kIoctlKinds || command >> 16 == 0) return;
  __sync_fetch_and_add(&BOUNDED_ELEMENT(counters.ioctls, kind)->calls, 1);

  struct ThreadState* thread = FindOrAddThread();
  if (!thread) return;
  thread->ioctl_kind = kind;
  thread->ioctl_argument = is_x86 ? BPF_CORE_READ(x86, dx) : BPF_CORE_READ(arm64, regs[2]);
  thread->ioctl_start_ns = bpf_ktime_get_ns();
}

SEC("raw_tp/sys_enter")
int OnSyscall(struct bpf_raw_tracepoint_args* context) {
  const long number = context->args[1];
  if (number == ioctl_syscall && IsTargetProcess()) EnterIoctl((void*)context->args[0]);
  if (number == sigreturn_syscall && IsTargetProcess()) LeaveHandler();
  return 0;
}

// The argument of every ioctl is an array of 64-bit words. Returns the index of the word that holds
// the number of bytes processed, or -1.
static __always_inline int GetProgressWordIndex(__u32 kind, long result) {
  const int progressed = result == 0 || result == -kEagain;
  switch (kind) {
    case kIoctlCopy:
    case kIoctlMove:
      return progressed ? 4 : -1;
    case kIoctlZeropage:
    case kIoctlContinue:
    case kIoctlPoison:
      return progressed ? 3 : -1;
    case kIoctlMoveVector:
      return 3;
    case kIoctlRegister:
    case kIoctlUnregister:
    case kIoctlWake:
    case kIoctlWriteProtect:
      return result == 0 ? 1 : -1;
    default:
      return -1;
  }
}

SEC("raw_tp/sys_exit")
int OnSyscallExit(struct bpf_raw_tracepoint_args* context) {
  struct ThreadState* thread = IsTargetProcess() ? FindThread() : NULL;
  if (!thread || thread->ioctl_start_ns == 0) return 0;
  const __u64 ns = bpf_ktime_get_ns() - thread->ioctl_start_ns;
  thread->ioctl_start_ns = 0;
  GetTopFrame(thread)->ioctl_ns += ns;

  const long result = context->args[1];
  struct IoctlCounters* ioctl = BOUNDED_ELEMENT(counters.ioctls, thread->ioctl_kind);
  RecordLatency(&ioctl->latency, ns);
  if (result < 0) __sync_fetch_and_add(&ioctl->failures, 1);
  const int word = GetProgressWordIndex(thread->ioctl_kind, result);
  __s64 bytes = 0;
  if (word >= 0) bpf_probe_read_user(&bytes, sizeof(bytes), (__u64*)thread->ioctl_argument + word);
  if (bytes > 0) __sync_fetch_and_add(&ioctl->pages, (__u64)bytes >> page_shift);
  return 0;
}

SEC("raw_tp/tlb_flush")
int OnFlush(struct bpf_raw_tracepoint_args* context) {
  const __u64 reason = context->args[0];
  if (reason <= kFlushSent && IsTargetProcess())
    __sync_fetch_and_add(BOUNDED_ELEMENT(counters.flushes, reason), 1);
  return 0;
}

// arm64 never fires tlb_flush, and inlines its flushes of a range, so only the flush of a single
// page can be counted. A UFFDIO_MOVE that does not batch makes one for each page. One that batches,
// as in Linux 6.18 and in recent GKI 6.1 and 6.6, flushes ranges instead.
SEC("kprobe/ptep_clear_flush")
int OnPageFlush(void* context) {
  if (IsTargetProcess()) __sync_fetch_and_add(&counters.flushes[kFlushSinglePage], 1);
  return 0;
}

#include "bpf/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "lifeline/error.h"
#include "probe.skel.h"

namespace lifeline::bpf {
namespace {

#ifdef __x86_64__
constexpr bool kHasFlushTracepoint = true;
#else
constexpr bool kHasFlushTracepoint = false;
#endif

void RequirePrivilege() {
  __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets = {};
  syscall(SYS_capget, &header, sets.data());
  const auto has_capability = [&](int capability) {
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
  };
  std::vector<const char*> missing;
  if (!has_capability(CAP_BPF)) missing.push_back("CAP_BPF");
  if (!has_capability(CAP_PERFMON)) missing.push_back("CAP_PERFMON");
  if (missing.empty() || has_capability(CAP_SYS_ADMIN)) return;
  throw Error(fmt::format("probe lacks {}: run it as root, for instance with sudo",
                          fmt::join(missing, " and ")));
}

[[noreturn]] void ThrowBpfError(std::string_view action) {
  const bool refused = errno == EPERM || errno == EACCES;
  throw Error(fmt::format(
      "cannot {}: {}; {}", action, std::strerror(errno),
      refused ? "probe needs CAP_BPF and CAP_PERFMON outside any user namespace, and no seccomp "
                "filter, lockdown or security module that forbids BPF; a log above means that the "
                "kernel's verifier rejected a program"
              : "probe needs Linux 5.10 or later with BPF_SYSCALL, BPF_EVENTS, PERF_EVENTS and "
                "FTRACE_SYSCALLS, and that kernel's own BTF"));
}

probe_bpf* OpenPrograms(const std::string& btf_path) {
  RequirePrivilege();
  const std::string btf = btf_path.empty() ? "/sys/kernel/btf/vmlinux" : btf_path;
  if (access(btf.c_str(), R_OK) != 0) {
    throw Error(
        fmt::format("cannot read the kernel's types in {}: {}; pass --btf a file made by "
                    "`pahole --btf_encode_detached FILE vmlinux`",
                    btf, std::strerror(errno)));
  }
  bpf_object_open_opts options = {};
  options.sz = sizeof(options);
  options.btf_custom_path = btf_path.empty() ? nullptr : btf_path.c_str();
  probe_bpf* programs = probe_bpf__open_opts(&options);
  if (programs == nullptr) ThrowBpfError("open the BPF programs");
  return programs;
}

int OpenFaultEvent(int cpu) {
  perf_event_attr attributes = {};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  attributes.sample_period = 1;  // The only period that the kernel never throttles.
  attributes.exclude_kernel = 1;
  return syscall(SYS_perf_event_open, &attributes, /*pid=*/-1, cpu, /*group_fd=*/-1,
                 PERF_FLAG_FD_CLOEXEC);
}

// Returns the process's pid in the namespace of /proc, which need not be ours, and its pid in its
// own namespace. Both are -1 once the process has been reaped.
std::pair<pid_t, pid_t> ReadPids(int pidfd) {
  std::ifstream info(fmt::format("/proc/self/fdinfo/{}", pidfd));
  std::vector<pid_t> pids;
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("Pid:") || line.starts_with("NSpid:")) {
      pids.push_back(std::stoi(line.substr(line.rfind('\t'))));
    }
  }
  if (pids.empty()) throw Error("cannot read /proc/self; mount /proc in this pid namespace");
  return {pids.front(), pids.back()};
}

}  // namespace

Probe::Probe(const std::string& btf_path) : programs_(OpenPrograms(btf_path), probe_bpf__destroy) {
  programs_->rodata->ioctl_syscall = SYS_ioctl;
  programs_->rodata->sigreturn_syscall = SYS_rt_sigreturn;
  programs_->rodata->page_shift = std::countr_zero<unsigned>(getpagesize());
  bpf_program__set_autoload(programs_->progs.OnFlush, kHasFlushTracepoint);
  bpf_program__set_autoload(programs_->progs.OnPageFlush, !kHasFlushTracepoint);
  if (probe_bpf__load(programs_.get()) != 0) ThrowBpfError("load the BPF programs");
  AttachPrograms();
}

void Probe::AttachPrograms() {
  const auto& programs = programs_->progs;
  const int cpus = libbpf_num_possible_cpus();
  if (cpus < 0) throw Error("cannot read /sys/devices/system/cpu/possible; mount /sys");
  // An event on each CPU, rather than on each thread, cannot miss a thread that is just starting.
  for (int cpu = 0; cpu < cpus; ++cpu) {
    const int event = OpenFaultEvent(cpu);
    if (event < 0 && errno == ENODEV) continue;  // The CPU is offline.
    if (event < 0) ThrowBpfError("open the page fault event");
    StoreLink(bpf_program__attach_perf_event(programs.OnTrap, event), "page faults");
  }
  StoreLink(bpf_program__attach(programs.OnSignal), "signal_deliver");
  StoreLink(bpf_program__attach(programs.OnSyscall), "sys_enter");
  StoreLink(bpf_program__attach(programs.OnSyscallExit), "sys_exit");
  bpf_link* flushes =
      bpf_program__attach(kHasFlushTracepoint ? programs.OnFlush : programs.OnPageFlush);
  if (flushes == nullptr) return;
  StoreLink(flushes, "TLB flushes");
  flush_source_ = kHasFlushTracepoint ? FlushSource::kTracepoint : FlushSource::kSinglePageKprobe;
}

void Probe::StoreLink(bpf_link* link, const char* attach_point) {
  if (link == nullptr) ThrowBpfError(fmt::format("attach to {}", attach_point));
  links_.emplace_back(link, bpf_link__destroy);
}

void Probe::Watch(int pidfd) {
  const auto [pid, innermost_pid] = ReadPids(pidfd);
  struct stat pid_namespace = {};
  if (stat(fmt::format("/proc/{}/ns/pid", pid).c_str(), &pid_namespace) != 0 && errno != ENOENT) {
    throw Error(
        fmt::format("cannot inspect process {}: {}; another user's process requires CAP_SYS_PTRACE",
                    pid, std::strerror(errno)));
  }
  // bpf_get_ns_current_pid_tgid takes the kernel's encoding of a device, which differs from stat's.
  constexpr int kMinorBits = 20;
  programs_->bss->target_namespace_device =
      major(pid_namespace.st_dev) << kMinorBits | minor(pid_namespace.st_dev);
  programs_->bss->target_namespace_inode = pid_namespace.st_ino;
  __atomic_store_n(&programs_->bss->target_pid, innermost_pid, __ATOMIC_SEQ_CST);
}

void Probe::Stop() { __atomic_store_n(&programs_->bss->target_pid, 0, __ATOMIC_SEQ_CST); }

const Counters& Probe::counters() const { return programs_->bss->counters; }

uint64_t Probe::Skipped() const {
  const auto& programs = programs_->progs;
  uint64_t skipped = 0;
  for (const bpf_program* program :
       {programs.OnSignal, programs.OnSyscall, programs.OnSyscallExit}) {
    bpf_prog_info info = {};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
      skipped += info.recursion_misses;
  }
  return skipped;
}

}  // namespace lifeline::bpf

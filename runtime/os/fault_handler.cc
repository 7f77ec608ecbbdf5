#include "runtime/os/fault_handler.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string>
#include <utility>

#include "lifeline/error.h"
#include "runtime/os/check.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/pages.h"

// A location for a breakpoint. A debugger that is told to pass SIGBUS silently still stops here on
// a SIGBUS that is not one of the heap's faults.
extern "C" [[gnu::noinline]] void lifeline_real_sigbus() { asm volatile(""); }

namespace lifeline::os {
namespace {

// The signal handler reads `on_fault` only after it has found the faulting address in the range, so
// only while a thread uses that heap. The entries are static, so reading one is always safe.
struct FaultRange {
  std::atomic<std::byte*> begin;
  std::atomic<std::byte*> end;
  std::atomic<uint64_t> generation;  // Incremented each time that the entry is freed.
  std::atomic<const std::function<void(std::byte*)>*> on_fault;
};

std::array<FaultRange, 256> fault_ranges;

// Each time that Install replaces another handler it adds a link: a distinct entry point that
// forwards to that handler. A handler that has saved one of our entry points, to chain to it or to
// restore it, therefore reaches only the handlers that were installed before it, and not itself.
constexpr size_t kMaxChainLinks = 16;
std::array<struct sigaction, kMaxChainLinks> previous_handlers;
size_t link_count = 0;
std::atomic<uint32_t> install_count = 0;

// Serializes Install. It is fork-safe because a heap that is being destroyed may still flip while
// another thread forks. It is never destroyed, because a heap may be a static object too.
ForkSafeMutex& GetInstallMutex() {
  static auto& mutex = *new ForkSafeMutex;
  return mutex;
}

// Returns false if `address` is in no heap.
bool DispatchFault(std::byte* address) {
  for (const FaultRange& range : fault_ranges) {
    const uint64_t generation = range.generation;
    std::byte* const begin = range.begin;
    if (begin == nullptr || address < begin || address >= range.end) continue;
    // The entry was reused, so `begin` and `end` may belong to different heaps. Reading `begin`
    // again would not detect that, because addresses are reused too.
    if (range.generation != generation) continue;
    (*range.on_fault.load())(address);
    return true;
  }
  return false;
}

// Returns false if this signal has already passed through `link`, which happens if a handler that
// reinstalls itself has formed a cycle. The visited links are recorded in the last bytes of the
// signal's siginfo_t, which the kernel zeroes and does not use.
bool TryVisitLink(size_t link, siginfo_t* info) {
  std::byte& visited = reinterpret_cast<std::byte*>(info + 1)[-1 - static_cast<ptrdiff_t>(link)];
  return std::exchange(visited, std::byte{1}) == std::byte{0};
}

// Kills the process as if it had no handler, so that the core dump has the faulting address.
void RaiseWithDefaultAction(siginfo_t* info) {
  std::signal(SIGBUS, SIG_DFL);
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGBUS, info) != 0) std::raise(SIGBUS);
}

// Calls `action` with the signal mask and the flags that the kernel would have applied.
void CallChainedHandler(struct sigaction& action, siginfo_t* info, void* context) {
  const struct sigaction handler = action;
  if ((handler.sa_flags & SA_RESETHAND) != 0) action = {};
  sigset_t mask = handler.sa_mask;
  for (int signal = 1; signal < NSIG && context != nullptr; ++signal) {
    const sigset_t& interrupted = static_cast<ucontext_t*>(context)->uc_sigmask;
    if (sigismember(&interrupted, signal) == 1) sigaddset(&mask, signal);
  }
  if ((handler.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if ((handler.sa_flags & SA_SIGINFO) != 0) return handler.sa_sigaction(SIGBUS, info, context);
  handler.sa_handler(SIGBUS);
}

void ForwardSignal(size_t link, siginfo_t* info, void* context) {
  while (!TryVisitLink(link, info)) {
    if (link-- == 0) return RaiseWithDefaultAction(info);
  }
  struct sigaction& next = previous_handlers[link];
  if (next.sa_handler != SIG_DFL && next.sa_handler != SIG_IGN) {
    return CallChainedHandler(next, info, context);
  }
  // The kernel lets a program ignore a SIGBUS that was sent, but not a fault.
  const bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
  if (next.sa_handler == SIG_DFL || is_fault) RaiseWithDefaultAction(info);
}

void HandleSigbus(size_t link, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool dispatched =
      info->si_code == BUS_ADRERR && DispatchFault(static_cast<std::byte*>(info->si_addr));
  errno = saved_errno;
  if (dispatched) return;
  lifeline_real_sigbus();
  ForwardSignal(link, info, context);
}

template <size_t kLink>
void OnSigbus(int /*signal*/, siginfo_t* info, void* context) {
  HandleSigbus(kLink, info, context);
}

constexpr auto kEntryPoints = []<size_t... kLink>(std::index_sequence<kLink...>) {
  return std::array{&OnSigbus<kLink>...};
}(std::make_index_sequence<kMaxChainLinks>());

// Returns the link that already forwards to `handler`, or a new one. If all links are in use,
// returns the last.
size_t FindOrAddLink(const struct sigaction& handler) {
  DCHECK(GetInstallMutex().IsHeldByCurrentThread());
  for (size_t link = 0; link < link_count; ++link) {
    if (previous_handlers[link].sa_handler == handler.sa_handler) return link;
  }
  return link_count < kMaxChainLinks ? link_count++ : kMaxChainLinks - 1;
}

}  // namespace

FaultHandler::FaultHandler(Bytes range, std::function<void(std::byte*)> on_fault)
    : on_fault_(std::move(on_fault)) {
  GetInstallMutex();  // Allocates the mutex here, so that a pause does not have to.
  for (range_index_ = 0; range_index_ < fault_ranges.size(); ++range_index_) {
    const std::function<void(std::byte*)>* unused = nullptr;
    if (!fault_ranges[range_index_].on_fault.compare_exchange_strong(unused, &on_fault_)) continue;
    fault_ranges[range_index_].end = range.data() + range.size();
    fault_ranges[range_index_].begin = range.data();
    return;
  }
  throw Error("a process can have at most " + std::to_string(fault_ranges.size()) +
              " heaps; destroy one first");
}

FaultHandler::~FaultHandler() {
  fault_ranges[range_index_].begin = nullptr;
  ++fault_ranges[range_index_].generation;
  fault_ranges[range_index_].on_fault = nullptr;
}

void FaultHandler::Install() {
  const MutexLock lock(GetInstallMutex());
  struct sigaction current{};
  sigaction(SIGBUS, nullptr, &current);
  ++install_count;
  size_t link = std::ranges::find(kEntryPoints, current.sa_sigaction) - kEntryPoints.begin();
  // If the program has restored our handler with signal(), the flags and the mask are lost.
  if (link < kMaxChainLinks && (current.sa_flags & SA_SIGINFO) != 0) return;
  if (link == kMaxChainLinks) {
    link = FindOrAddLink(current);
    previous_handlers[link] = current;
  }
  struct sigaction our_action{};
  our_action.sa_sigaction = kEntryPoints[link];
  // A thread that has an alternate stack may have no space left on its main stack.
  our_action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  // The handler of another signal could touch the page that this thread has claimed, and deadlock.
  sigfillset(&our_action.sa_mask);
  sigaction(SIGBUS, &our_action, nullptr);
}

void FaultHandler::UnblockOnThisThread() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void FaultHandler::KeepUnblocked(uint32_t& seen_install_count) {
  // Relaxed order suffices: Install runs in a pause, and this thread has synchronized with its end.
  const uint32_t count = install_count.load(std::memory_order_relaxed);
  if (std::exchange(seen_install_count, count) != count) UnblockOnThisThread();
}

ForkGuard::ForkGuard(Bytes pages) : pages_(pages) { SetInherited(pages_, false); }

ForkGuard::~ForkGuard() { SetInherited(pages_, true); }

}  // namespace lifeline::os

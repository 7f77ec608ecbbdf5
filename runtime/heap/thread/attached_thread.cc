

#include "runtime/heap/thread/attached_thread.h"

#include <atomic>

#include "lifeline/statistics.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/heap/thread/ref_checks.h"
#include "runtime/heap/thread/thread_list.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"
#include "runtime/os/fault_handler.h"
#include "runtime/os/futex.h"
#include "runtime/os/sync_point.h"

namespace lifeline {

AttachedThread::AttachedThread(ThreadList& list, MutatorState& state)
    : Thread(list.environment(), state, list.TakeThreadNumber()),
      list_(list),
      handles_(kMaxHandleCount, "a thread's handles") {
  state.status = kNative;
  state.handles_top = handles_.data();
  state.handles_end = handles_.data() + kMaxHandleCount;
}

void AttachedThread::RunHandshakeAction() {
  const uint64_t start_ns = os::GetMonotonicNs();
  list_.handshake_action()(*this);
  os::HitSyncPoint("handshake answered");
  os::ClearAndWake(state().status, kHandshakeRequested);
  list_.environment().counters.Add(&Statistics::pause_wait_ns, os::GetMonotonicNs() - start_ns);
}

void AttachedThread::EnterNative() {
  ForgetRawRefs(*this);
  std::atomic<uint32_t>& status = state().status;
  uint32_t expected = 0;
  do {
    // The requester saw this thread running, and so waits for it to run the action itself.
    if ((status & kHandshakeRequested) != 0) RunHandshakeAction();
    expected = status & ~kHandshakeRequested;
    os::HitSyncPoint("entering native");
  } while (!status.compare_exchange_weak(expected, (expected & ~os::kHasWaiters) | kNative));
  os::WakeWaiters(status, expected);
}

bool AttachedThread::TryLeaveNative() {
  os::HitSyncPoint("leaving native");
  uint32_t expected = kNative;
  if (!state().status.compare_exchange_strong(expected, 0)) return false;
  os::FaultHandler::KeepUnblocked(seen_install_count_);
  RememberRoots(*this);
  return true;
}

void AttachedThread::WaitUntilReleased() {
  DCHECK(!IsRunning());
  const uint64_t start_ns = os::GetMonotonicNs();
  os::WaitUntil(state().status, [](uint32_t status) { return status == kNative; });
  list_.environment().counters.Add(&Statistics::pause_wait_ns, os::GetMonotonicNs() - start_ns);
}

void AttachedThread::LeaveNative() {
  DCHECK(!IsRunning());
  if (!TryLeaveNative()) LeaveNativeInAll({this});
}

void AttachedThread::PollSafepoint() {
  if (has_other_heaps_) return PollEveryHeap();
  if (state().status == 0) return;
  EnterNative();
  LeaveNative();
}

}  // namespace lifeline

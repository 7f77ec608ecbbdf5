#pragma once

#include <boost/intrusive/list_hook.hpp>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/mapping.h"

namespace lifeline {

class LockOwner;
class ThreadList;

// A mutator thread of the native binding, with its handles and its side of the safepoint protocol.
// It is in one of two states. While it is running, a pause must wait for it to reach a safepoint.
// While it is native, it touches neither objects nor handles, and a pause need not wait.
class AttachedThread : public Thread, public boost::intrusive::list_base_hook<> {
 public:
  // The bits of MutatorState::status.
  static constexpr uint32_t kNative = 1;
  static constexpr uint32_t kSuspendRequested = 2;
  static constexpr uint32_t kHandshakeRequested = 4;

  static constexpr size_t kMaxHandleCount = 4UZ << 20;

  // The thread starts out native, and is not yet a member of `list`.
  AttachedThread(ThreadList& list, MutatorState& state);

  bool IsRunning() const { return (state().status & kNative) == 0; }

  // Only the thread itself calls the next five.
  void EnterNative();
  void LeaveNative();
  // The two steps of LeaveNative. The first fails while a pause or a handshake holds the thread.
  bool TryLeaveNative();
  void WaitUntilReleased();
  void PollSafepoint();

  // Whether its operating system thread has ever been attached to another heap at the same time.
  bool has_other_heaps() const { return has_other_heaps_; }
  void set_has_other_heaps() { has_other_heaps_ = true; }

  // Caches the address of the thread-local LockOwner, which is slow to get in a shared library.
  LockOwner* lock_owner() const { return lock_owner_; }
  void set_lock_owner(LockOwner* owner) { lock_owner_ = owner; }

  ThreadList& list() const { return list_; }
  std::span<Ref> roots() const { return {handles_.data(), state().handles_top}; }

 private:
  void RunHandshakeAction();

  ThreadList& list_;
  os::LazyArray<Ref> handles_;
  LockOwner* lock_owner_ = nullptr;
  uint32_t seen_install_count_ = 0;  // The state of os::FaultHandler::KeepUnblocked.
  bool has_other_heaps_ = false;
};

}  // namespace lifeline

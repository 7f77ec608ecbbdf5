// The lock word's state transitions are:
//
//   unlocked <-> thin -> fat        unlocked -> hash -> fat
//
// Each is a compare-and-swap, even for the owner. Any thread can therefore inflate a thin lock
// without suspending its owner, and no transition undoes a concurrent write by a collector or LGP.

#include "lifeline/locks.h"

#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lifeline/error.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/roots/monitor.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/os/check.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/sync_point.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {
namespace {

using LockState = LockWord::State;

// A thin lock's payload is | recursion count: 12 bits | owner id: 16 bits |. The recursion count
// excludes the first entry.
constexpr uint32_t kRecursionCountUnit = 1U << 16;
constexpr uint32_t kThinOwnerMask = kRecursionCountUnit - 1;
// As in ART, a contending thread yields this many times before it inflates the lock and blocks.
constexpr int kYieldsBeforeInflation = 50;

}  // namespace

// Allocates the id that identifies a thread in the lock words of all heaps.
class LockOwner {
 public:
  LockOwner() {
    IdPool& pool = GetIdPool();
    const os::MutexLock lock(pool.mutex);
    if (!pool.free_ids.empty()) {
      id = pool.free_ids.back();
      pool.free_ids.pop_back();
    } else if (pool.issued_count < kThinOwnerMask) {
      id = ++pool.issued_count;
    } else {
      throw Error("the limit of " + std::to_string(kThinOwnerMask) +
                  " threads that use locks has been reached; let some of them exit");
    }
  }
  LockOwner(const LockOwner&) = delete;
  LockOwner& operator=(const LockOwner&) = delete;
  ~LockOwner() {
    // The id of a thread that exits with a lock held is not reused: its successor would own the
    // lock.
    if (entry_count != 0) return;
    IdPool& pool = GetIdPool();
    const os::MutexLock lock(pool.mutex);
    pool.free_ids.push_back(id);
  }

  uint32_t id;
  uint64_t entry_count = 0;

 private:
  struct IdPool {
    os::ForkSafeMutex mutex;
    uint32_t issued_count GUARDED_BY(mutex) = 0;
    std::vector<uint32_t> free_ids GUARDED_BY(mutex);
  };
  // The pool is never destroyed, because threads may exit after static destructors have run.
  static IdPool& GetIdPool() {
    static IdPool& ids = *new IdPool;
    return ids;
  }
};

namespace {

LockOwner& GetLockOwner(MutatorBase& mutator) {
  AttachedThread& thread = GetAttachedThread(mutator);
  if (thread.lock_owner() == nullptr) [[unlikely]] {
    thread_local LockOwner owner;
    thread.set_lock_owner(&owner);
  }
  return *thread.lock_owner();
}

// Accesses the lock word of an object that may move between any two calls.
class ObjectLock {
 public:
  ObjectLock(MutatorBase& mutator, Handle object) : mutator_(mutator), object_(object) {
    if (!object) {
      throw UsageError("object is null, and has no lock or identity hash; pass an object");
    }
  }

  LockWord Load() const { return LockWord(GetAtomicWord().load()); }
  bool CompareAndSet(LockWord expected, LockState state, uint32_t payload) const {
    uint32_t bits = expected.bits();
    return GetAtomicWord().compare_exchange_strong(bits, expected.WithState(state, payload).bits());
  }
  Monitor& GetMonitor(LockWord word) const {
    DCHECK(word.state() == LockState::kFat);
    return static_cast<Monitor&>(
        GetNativeHeap(mutator_).host.weak_table().GetClient(word.payload()));
  }

  bool IsHeldBy(LockWord word, uint32_t owner_id) const {
    if (word.state() == LockState::kFat) return GetMonitor(word).IsHeldBy(owner_id);
    return word.state() == LockState::kThin && (word.payload() & kThinOwnerMask) == owner_id;
  }
  LockWord LoadRequiringOwner(uint32_t owner_id, const char* function_name) const {
    const LockWord word = Load();
    if (IsHeldBy(word, owner_id)) return word;
    throw IllegalMonitorStateError(std::string(function_name) +
                                   " needs the object's lock; call MonitorEnter on this thread");
  }

  // Returns the object's monitor, which it creates if there is none. It is a safepoint.
  Monitor& Inflate() const {
    WeakTable& weak_table = GetNativeHeap(mutator_).host.weak_table();
    for (LockWord word = Load(); word.state() != LockState::kFat; word = Load()) {
      weak_table.WaitForAccess(GetAttachedThread(mutator_));
      const uint32_t thin_payload = word.state() == LockState::kThin ? word.payload() : 0;
      const uint32_t hash = word.state() == LockState::kHash ? word.payload() : 0;
      const uint32_t entry = weak_table.AddEntry(
          WeakTable::Kind::kPhantom, {.referent = object_.raw()},
          std::make_unique<Monitor>(thin_payload & kThinOwnerMask,
                                    thin_payload / kRecursionCountUnit + 1, hash));
      os::HitSyncPoint("monitor made");
      if (!CompareAndSet(word, LockState::kFat, entry)) weak_table.RemoveEntry(entry);
    }
    return GetMonitor(Load());
  }

  // Fails only if another thread holds the lock.
  bool TryEnter(uint32_t owner_id) const {
    while (true) {
      const LockWord word = Load();
      if (word.state() != LockState::kThin) return Inflate().TryEnter(owner_id);
      if (!word.IsUnlocked() && !IsHeldBy(word, owner_id)) return false;
      const uint32_t payload = word.IsUnlocked() ? owner_id : word.payload() + kRecursionCountUnit;
      if (payload > LockWord::kPayloadMask) return Inflate().TryEnter(owner_id);
      if (CompareAndSet(word, LockState::kThin, payload)) return true;
    }
  }

 private:
  std::atomic_ref<uint32_t> GetAtomicWord() const {
    return LockWord::GetAtomic(mutator_.Address(object_.raw()));
  }

  MutatorBase& mutator_;
  Handle object_;
};

void NotifyWaiters(MutatorBase& mutator, Handle object, bool notify_all) {
  const ObjectLock lock(mutator, object);
  const LockWord word = lock.LoadRequiringOwner(GetLockOwner(mutator).id,
                                                notify_all ? "MonitorNotifyAll" : "MonitorNotify");
  // MonitorWait inflates the lock, so a thin lock has no waiters.
  if (word.state() == LockState::kFat) lock.GetMonitor(word).Notify(notify_all);
}

}  // namespace

uint32_t IdentityHash(MutatorBase& mutator, Handle object) {
  const ObjectLock lock(mutator, object);
  while (true) {
    const LockWord word = lock.Load();
    if (word.state() == LockState::kHash) return word.payload();
    const uint32_t new_hash = LockWord::MakeHash(GetAttachedThread(mutator).NextRandom());
    if (!word.IsUnlocked()) return lock.Inflate().GetOrSetHash(new_hash);
    if (lock.CompareAndSet(word, LockState::kHash, new_hash)) return new_hash;
  }
}

bool MonitorTryEnter(MutatorBase& mutator, Handle object) {
  LockOwner& owner = GetLockOwner(mutator);
  if (!ObjectLock(mutator, object).TryEnter(owner.id)) return false;
  ++owner.entry_count;
  return true;
}

void MonitorEnter(MutatorBase& mutator, Handle object) {
  const ObjectLock lock(mutator, object);
  LockOwner& owner = GetLockOwner(mutator);
  for (int yield_count = 0; !lock.TryEnter(owner.id); ++yield_count) {
    if (yield_count == kYieldsBeforeInflation || lock.Load().state() == LockState::kFat) {
      lock.Inflate().Enter(mutator, owner.id);
      break;
    }
    const NativeRegion native(mutator);
    sched_yield();
  }
  ++owner.entry_count;
}

void MonitorExit(MutatorBase& mutator, Handle object) {
  const ObjectLock lock(mutator, object);
  LockOwner& owner = GetLockOwner(mutator);
  while (true) {
    const LockWord word = lock.LoadRequiringOwner(owner.id, "MonitorExit");
    if (word.state() == LockState::kFat) {
      lock.GetMonitor(word).Exit();
      break;
    }
    DCHECK(word.state() == LockState::kThin && !word.IsUnlocked());
    const uint32_t payload =
        word.payload() < kRecursionCountUnit ? 0 : word.payload() - kRecursionCountUnit;
    if (lock.CompareAndSet(word, LockState::kThin, payload)) break;
  }
  --owner.entry_count;
}

bool HoldsLock(MutatorBase& mutator, Handle object) {
  const ObjectLock lock(mutator, object);
  return lock.IsHeldBy(lock.Load(), GetLockOwner(mutator).id);
}

bool MonitorWait(MutatorBase& mutator, Handle object, std::chrono::nanoseconds timeout) {
  const ObjectLock lock(mutator, object);
  lock.LoadRequiringOwner(GetLockOwner(mutator).id, "MonitorWait");
  return lock.Inflate().Wait(mutator, timeout);
}

void MonitorNotify(MutatorBase& mutator, Handle object) { NotifyWaiters(mutator, object, false); }

void MonitorNotifyAll(MutatorBase& mutator, Handle object) { NotifyWaiters(mutator, object, true); }

}  // namespace lifeline

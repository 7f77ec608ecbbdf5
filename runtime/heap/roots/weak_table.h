#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/roots/global_roots.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attached_thread.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/fork.h"
#include "runtime/os/mapping.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The behaviour of one weak table entry. It is destroyed after its entry is freed.
class WeakClient {
 public:
  virtual ~WeakClient() = default;
  // The entry's referent has become unreachable. `object` is the entry's holder, or the object to
  // finalize, or null. It is called on the collector thread, with the table's mutex held.
  virtual void OnUnreachable(Global /*object*/) {}
};

// Every pointer that does not keep its object alive, in the native binding. They are stored here
// and not in objects, so tracing needs no code for them, and a heap without any pays nothing.
class WeakTable {
 public:
  static constexpr uint32_t kCapacity = 16U << 20;

  enum class Kind : uint8_t {
    kFree,
    // These three are processed by strong reachability.
    kWeak,
    kWeakenedSoft,
    kFinalizer,
    // These three are processed after the objects to finalize have been traced.
    kSoft,  // A field of its holder keeps the referent alive.
    kPhantom,
    kWeakGlobal,  // The only kind whose entry outlives its referent.
  };

  // It is one atomic word, so that a reader never pairs a holder with a later entry's referent.
  struct alignas(8) Link {
    // The reference object, if there is one. The entry is freed when that object dies.
    Ref holder = Ref::kNull;
    Ref referent = Ref::kNull;
  };
  using LinkVisitor = std::function<void(Link)>;

  // `read_barrier` is applied for threads with Barrier::kBaker.
  WeakTable(GlobalRoots& globals, Counters& counters, std::function<Ref(Thread&, Ref)> read_barrier)
      : globals_(globals), counters_(counters), read_barrier_(std::move(read_barrier)) {}
  WeakTable(const WeakTable&) = delete;
  WeakTable& operator=(const WeakTable&) = delete;
  ~WeakTable();

  // The next four are for collectors.

  // Makes mutators wait in WaitForAccess until ProcessEntries or ForwardEntries returns. It takes
  // effect at once in a pause, and otherwise at the next handshake.
  void BlockAccess() EXCLUDES(mutex_);
  // Clears, notifies and updates the entries. Call it before anything is swept.
  void ProcessEntries(WeakProcessingVisitor& visitor) EXCLUDES(mutex_);
  void ForwardEntries(const ForwardingFunction& forward) EXCLUDES(mutex_);
  // Optional, for a concurrent marker that moves nothing. It discovers the entries whose objects
  // are still unmarked, so that the next ProcessEntries examines only those.
  void PrecleanEntries(WeakProcessingVisitor& visitor) EXCLUDES(mutex_);

  // A safepoint. The thread may then call the next five functions, until its next safepoint.
  void WaitForAccess(AttachedThread& thread) {
    if (is_blocked_ != 0) WaitUntilUnblocked(thread);
  }
  // The same. Returns the address that `object` has afterwards.
  Ref WaitForAccess(MutatorBase& mutator, Ref object) {
    if (is_blocked_ == 0) return object;
    HandleScope scope(mutator);
    const Handle handle = scope.Hold(object);
    WaitUntilUnblocked(GetAttachedThread(mutator));
    return handle.raw();
  }

  // Returns the new entry's index. Throws Error if kCapacity entries are in use.
  uint32_t AddEntry(Kind kind, Link link, std::unique_ptr<WeakClient> client) EXCLUDES(mutex_);
  // Returns two nulls for an index that is not in use. It applies the read barrier.
  Link ReadLink(Thread& thread, uint32_t index) const;
  // Frees the entry if it belongs to `holder`. In either case it calls `action` under the mutex.
  void ClearEntry(Thread& thread, uint32_t index, Ref holder, const std::function<void()>& action)
      EXCLUDES(mutex_);
  // Calls of these two nest, and the last RestoreSoftEntries takes effect. They call `visit` for
  // each entry whose kind changes.
  void WeakenSoftEntries(Thread& thread, const LinkVisitor& visit) EXCLUDES(mutex_);
  void RestoreSoftEntries(Thread& thread, const LinkVisitor& visit) EXCLUDES(mutex_);

  // The rest need no WaitForAccess.
  void RemoveEntry(uint32_t index) EXCLUDES(mutex_);
  // The caller keeps the entry's referent alive.
  WeakClient& GetClient(uint32_t index) const { return *storage_->clients[index]; }
  uint32_t size() EXCLUDES(mutex_);

 private:
  struct Storage {
    Storage()
        : links(kCapacity, "weak references"),
          kinds(kCapacity, "weak references"),
          clients(kCapacity, "weak references") {}

    os::LazyArray<std::atomic<Link>> links;
    os::LazyArray<Kind> kinds;
    os::LazyArray<WeakClient*> clients;
  };

  // Both are relaxed. The mutex or `is_blocked_` orders every access except that of ReadLink, which
  // can race only with a ClearEntry of the same reference.
  Link LoadLink(uint32_t index) const {
    return storage_->links[index].load(std::memory_order_relaxed);
  }
  void StoreLink(uint32_t index, Link link) {
    storage_->links[index].store(link, std::memory_order_relaxed);
  }

  void WaitUntilUnblocked(AttachedThread& thread);
  std::unique_ptr<WeakClient> FreeEntry(uint32_t index) REQUIRES(mutex_);
  void FreeEntryDeferringClient(uint32_t index) REQUIRES(mutex_);
  void ChangeKind(Thread& thread, Kind from, Kind to, const LinkVisitor& visit) REQUIRES(mutex_);
  std::vector<uint32_t> TakeDiscoveredEntries() EXCLUDES(mutex_);
  std::vector<uint32_t> ClearWeakEntries(WeakProcessingVisitor& visitor,
                                         std::span<const uint32_t> entries) EXCLUDES(mutex_);
  void SweepEntry(WeakProcessingVisitor& visitor, uint32_t index) REQUIRES(mutex_);
  bool TryNotifyClient(uint32_t index, Ref object) REQUIRES(mutex_);

  GlobalRoots& globals_;
  Counters& counters_;
  const std::function<Ref(Thread&, Ref)> read_barrier_;
  std::atomic<uint32_t> is_blocked_ = 0;  // A futex word.
  os::ForkSafeMutex mutex_;
  std::optional<Storage> storage_;  // The first AddEntry creates it.
  std::atomic<uint32_t> end_ = 0;   // No entry has this index or a higher one.
  std::vector<uint32_t> free_indices_ GUARDED_BY(mutex_);
  // It has a value from PrecleanEntries until ProcessEntries.
  std::optional<std::vector<uint32_t>> discovered_ GUARDED_BY(mutex_);
  uint32_t soft_weakening_count_ GUARDED_BY(mutex_) = 0;
  // ProcessEntries destroys these without the mutex, because a finalizer may own a WeakGlobal.
  std::vector<std::unique_ptr<WeakClient>> freed_clients_;
};

}  // namespace lifeline



#include "runtime/heap/roots/weak_table.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "lifeline/error.h"
#include "lifeline/fast_path.h"
#include "lifeline/statistics.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "runtime/os/mutex.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

// PrecleanEntries releases the mutex after this many entries, since mutators may be waiting for it.
constexpr uint32_t kPrecleanBatchSize = 4096;

bool IsNullOrReached(WeakProcessingVisitor& visitor, Ref object) {
  return object == Ref::kNull || visitor.FindSurvivor(object) != Ref::kNull;
}

Ref FindSurvivorOrNull(WeakProcessingVisitor& visitor, Ref object) {
  return object == Ref::kNull ? object : visitor.FindSurvivor(object);
}

}  // namespace

WeakTable::~WeakTable() {
  for (uint32_t index = 0; index < end_; ++index) delete storage_->clients[index];
}

void WeakTable::WaitUntilUnblocked(AttachedThread& thread) {
  // The next pause may have blocked the table again by the time that this thread runs.
  while (is_blocked_ != 0) {
    const ScopedBlocking blocking(thread);
    const uint64_t start_ns = os::GetMonotonicNs();
    os::SpinThenWaitUntil(is_blocked_, [](uint32_t is_blocked) { return is_blocked == 0; });
    counters_.Add(&Statistics::pause_wait_ns, os::GetMonotonicNs() - start_ns);
  }
}

uint32_t WeakTable::AddEntry(Kind kind, Link link, std::unique_ptr<WeakClient> client) {
  DCHECK(kind != Kind::kFree);
  const os::MutexLock lock(mutex_);
  if (!storage_) storage_.emplace();
  if (free_indices_.empty()) {
    if (end_ == kCapacity) {
      throw Error("the heap has reached its limit of " + std::to_string(kCapacity) +
                  " references, weak globals, finalizers, cleaners and inflated locks in all; "
                  "drop some, and collect");
    }
    free_indices_.push_back(end_);
    ++end_;
  }
  const uint32_t index = free_indices_.back();
  if (discovered_) discovered_->push_back(index);
  free_indices_.pop_back();
  StoreLink(index, link);
  storage_->kinds[index] = kind;
  if (client) storage_->clients[index] = client.release();
  return index;
}

WeakTable::Link WeakTable::ReadLink(Thread& thread, uint32_t index) const {
  if (index >= end_) return {};
  Link link = LoadLink(index);
  if (thread.state().barrier != Barrier::kBaker) return link;
  for (Ref* const object : {&link.holder, &link.referent}) {
    if (*object != Ref::kNull) *object = read_barrier_(thread, *object);
  }
  return link;
}

std::unique_ptr<WeakClient> WeakTable::FreeEntry(uint32_t index) {
  DCHECK(index < end_ && storage_->kinds[index] != Kind::kFree);
  StoreLink(index, {});
  storage_->kinds[index] = Kind::kFree;
  free_indices_.push_back(index);
  // Testing first keeps the array from becoming resident for entries that have no client.
  if (storage_->clients[index] == nullptr) return nullptr;
  return std::unique_ptr<WeakClient>(std::exchange(storage_->clients[index], nullptr));
}

void WeakTable::FreeEntryDeferringClient(uint32_t index) {
  if (std::unique_ptr<WeakClient> client = FreeEntry(index))
    freed_clients_.push_back(std::move(client));
}

void WeakTable::RemoveEntry(uint32_t index) {
  const os::MutexLock lock(mutex_);
  FreeEntry(index);
}

void WeakTable::ClearEntry(Thread& thread, uint32_t index, Ref holder,
                           const std::function<void()>& action) {
  const os::MutexLock lock(mutex_);
  if (ReadLink(thread, index).holder == holder) FreeEntry(index);
  action();
}

uint32_t WeakTable::size() {
  const os::MutexLock lock(mutex_);
  return end_ - free_indices_.size();
}

void WeakTable::ChangeKind(Thread& thread, Kind from, Kind to, const LinkVisitor& visit) {
  for (uint32_t index = 0; index < end_; ++index) {
    if (storage_->kinds[index] != from) continue;
    storage_->kinds[index] = to;
    visit(ReadLink(thread, index));
  }
}

void WeakTable::WeakenSoftEntries(Thread& thread, const LinkVisitor& visit) {
  const os::MutexLock lock(mutex_);
  ++soft_weakening_count_;
  ChangeKind(thread, Kind::kSoft, Kind::kWeakenedSoft, visit);
}

void WeakTable::RestoreSoftEntries(Thread& thread, const LinkVisitor& visit) {
  const os::MutexLock lock(mutex_);
  DCHECK(soft_weakening_count_ > 0);
  if (--soft_weakening_count_ == 0) ChangeKind(thread, Kind::kWeakenedSoft, Kind::kSoft, visit);
}

// An empty table stays accessible. An entry that is added to it now refers to objects that survive
// this collection, at their new addresses.
void WeakTable::BlockAccess() {
  if (size() != 0) is_blocked_ = 1;
}

void WeakTable::PrecleanEntries(WeakProcessingVisitor& visitor) {
  os::MutexLock lock(mutex_);
  discovered_.emplace();
  const uint32_t end = end_;
  lock.unlock();
  for (uint32_t first = 0; first < end; first += kPrecleanBatchSize) {
    const os::MutexLock batch_lock(mutex_);
    for (uint32_t index = first; index < std::min(first + kPrecleanBatchSize, end); ++index) {
      const Link link = LoadLink(index);
      if (!IsNullOrReached(visitor, link.holder) || !IsNullOrReached(visitor, link.referent)) {
        discovered_->push_back(index);
      }
    }
  }
}

// Without a preclean, every entry counts as discovered.
std::vector<uint32_t> WeakTable::TakeDiscoveredEntries() {
  const os::MutexLock lock(mutex_);
  std::optional<std::vector<uint32_t>> entries = std::exchange(discovered_, std::nullopt);
  if (entries) return std::move(*entries);
  std::vector<uint32_t> all_entries(end_);
  std::iota(all_entries.begin(), all_entries.end(), 0);
  return all_entries;
}

void WeakTable::ProcessEntries(WeakProcessingVisitor& visitor) {
  // Only a preclean lists an entry twice. Nothing moves then, so the second visit changes nothing.
  const std::vector<uint32_t> entries = TakeDiscoveredEntries();
  if (is_blocked_ == 0) return;
  const std::vector<uint32_t> finalizable = ClearWeakEntries(visitor, entries);
  os::HitSyncPoint("weak references cleared");

  // The mutex is not held here: Drain may run a handshake, and a running mutator may wait for it.
  for (const uint32_t index : finalizable) visitor.KeepAlive(LoadLink(index).referent);
  visitor.Drain();

  {
    const os::MutexLock lock(mutex_);
    for (const uint32_t index : finalizable) {
      if (storage_->kinds[index] != Kind::kFinalizer) continue;
      if (TryNotifyClient(index, visitor.FindSurvivor(LoadLink(index).referent))) {
        FreeEntryDeferringClient(index);
      }
    }
    for (const uint32_t index : entries) SweepEntry(visitor, index);
  }
  os::ClearAndWake(is_blocked_, 1);
  freed_clients_.clear();
}

// Clears the weak entries whose referent is not strongly reachable. Returns the finalizer entries
// for which that is so.
std::vector<uint32_t> WeakTable::ClearWeakEntries(WeakProcessingVisitor& visitor,
                                                  std::span<const uint32_t> entries) {
  const os::MutexLock lock(mutex_);
  std::vector<uint32_t> finalizable;
  for (const uint32_t index : entries) {
    const Kind kind = storage_->kinds[index];
    const Link link = LoadLink(index);
    if (kind > Kind::kFinalizer || IsNullOrReached(visitor, link.referent)) continue;
    if (kind == Kind::kFinalizer) {
      finalizable.push_back(index);
    } else {
      StoreLink(index, {link.holder, Ref::kNull});
    }
  }
  return finalizable;
}

void WeakTable::SweepEntry(WeakProcessingVisitor& visitor, uint32_t index) {
  const Kind kind = storage_->kinds[index];
  if (kind == Kind::kFree) return;
  const Link old_link = LoadLink(index);
  const Link link = {FindSurvivorOrNull(visitor, old_link.holder),
                     FindSurvivorOrNull(visitor, old_link.referent)};
  StoreLink(index, link);
  const bool is_holder_dead = old_link.holder != Ref::kNull && link.holder == Ref::kNull;
  const bool is_cleared = link.referent == Ref::kNull && kind != Kind::kWeakGlobal;
  if (is_holder_dead || (is_cleared && TryNotifyClient(index, link.holder))) {
    FreeEntryDeferringClient(index);
  }
}

// Returns false if there is no room for another Global. The entry then stays for a later
// collection.
bool WeakTable::TryNotifyClient(uint32_t index, Ref object) {
  WeakClient* const client = storage_->clients[index];
  if (client == nullptr) return true;
  try {
    client->OnUnreachable(object == Ref::kNull ? Global()
                                               : detail::Access::CreateGlobal(globals_, object));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void WeakTable::ForwardEntries(const ForwardingFunction& forward_object) {
  if (is_blocked_ == 0) return;
  {
    const os::MutexLock lock(mutex_);
    const auto forward = [&](Ref ref) { return ref == Ref::kNull ? ref : forward_object(ref); };
    for (uint32_t index = 0, end = end_; index < end; ++index) {
      const Link link = LoadLink(index);
      StoreLink(index, {forward(link.holder), forward(link.referent)});
    }
  }
  os::ClearAndWake(is_blocked_, 1);
}

}  // namespace lifeline

#include "runtime/heap/collector/concurrent_copying/concurrent_evacuator.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lifeline/class_layout.h"
#include "lifeline/statistics.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/object_layout.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/check.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

using State = RegionSpace::State;

bool HasReferences(const ObjectLayout& layout) {
  return layout.slot_bitmap != 0 || layout.kind == LayoutKind::kWide ||
         layout.kind == LayoutKind::kReferenceArray;
}

}  // namespace

ConcurrentEvacuator::ConcurrentEvacuator(const CollectorContext& context, RegionSpace& regions,
                                         EvacuationStats& evacuation_stats)
    : context_(context),
      base_(context.spaces.reservation.base()),
      regions_(regions),
      evacuation_stats_(evacuation_stats),
      stack_(context.options.heap_limit, kHeaderBytes) {}

inline uint32_t ConcurrentEvacuator::GetSize(Offset object) const {
  return GetObjectSize(base_, base_ + object);
}

// TryGray and Blacken use atomic read-modify-writes, because mutators may lock or hash a gray
// object concurrently.
inline bool ConcurrentEvacuator::TryGray(Offset object) const {
  return (LockWord::GetAtomic(base_ + object).fetch_or(kGrayBit) & kGrayBit) == 0;
}

inline void ConcurrentEvacuator::Blacken(Offset object) const {
  // Release: a mutator that sees the bit clear loads the fields without a barrier.
  LockWord::GetAtomic(base_ + object).fetch_and(~kGrayBit, std::memory_order_release);
}

inline uint64_t& ConcurrentEvacuator::GetStartBits(Offset object) const {
  return spaces_.marks.blocks()[MarkBitmap::GetBlockIndex(object)].starts;
}

// Returns whether a reference to `object` needs neither marking nor forwarding. Null counts as
// marked, and no from-space object is marked.
template <bool kOnMutator>
inline bool ConcurrentEvacuator::IsProcessed(Offset object) const {
  const State state = regions_.GetState(object);
  if (state != State::kInPlace) return state == State::kNew;
  if (!kOnMutator) return spaces_.marks.IsMarked(object);
  // This acquire load pairs with the release store in Mark.
  const uint64_t starts = std::atomic_ref(GetStartBits(object)).load(std::memory_order_acquire);
  return (starts >> MarkBitmap::GetBitIndex(object) & 1) != 0;
}

// Copies `object` into `buffer` and installs its forwarding address. Returns the copy, or 0 if
// another thread forwarded the object first. Forwarding is the only write to a from-space object.
[[gnu::always_inline]] inline Offset ConcurrentEvacuator::Copy(RegionSpace::Copier copier,
                                                               Tlab& buffer, Offset object,
                                                               uint32_t bytes, bool gray) {
  DCHECK(regions_.GetState(object) == State::kFrom);
  if (bytes > GetRemainingBytes(buffer)) regions_.RefillForCopies(copier, buffer, bytes);
  const Offset copy = buffer.top;
  // Relaxed order suffices, because the compare-and-exchange below validates the value.
  uint32_t word = LockWord::GetAtomic(base_ + object).load(std::memory_order_relaxed);
  if (LockWord(word).IsForwarded()) return 0;
  // Skip the lock word, which another thread may be exchanging.
  std::memcpy(base_ + copy, base_ + object, kLockWordOffset);
  std::memcpy(base_ + copy + kHeaderBytes, base_ + object + kHeaderBytes, bytes - kHeaderBytes);
  // Release order publishes the contents to a thread that finds the copy in a slot, and not through
  // the forwarding address.
  LockWord::GetAtomic(base_ + copy).store(word | (gray ? kGrayBit : 0), std::memory_order_release);
  os::HitSyncPoint("object copied");
  if (!LockWord::GetAtomic(base_ + object)
           .compare_exchange_strong(word, LockWord::MakeForwarded(copy).bits())) {
    return 0;
  }
  // The allocation is committed last, so that a lost race leaves no dead copy in the buffer.
  buffer.top += bytes;
  return copy;
}

inline void ConcurrentEvacuator::Mark(Offset from, Offset object, uint32_t bytes) {
  DCHECK(regions_.GetState(object) != State::kFrom);
  uint64_t& starts = GetStartBits(object);
  spaces_.marks.SetLiveWords(spaces_.marks.blocks(), object, bytes);
  // Release order: a mutator that sees the mark bit assumes that the object is gray or black, so
  // the gray bit must be visible first.
  std::atomic_ref(starts).store(starts | uint64_t{1} << MarkBitmap::GetBitIndex(object),
                                std::memory_order_release);
  marked_bytes_ += bytes;
  if (from != object) evacuation_stats_.CountCopy(from, bytes);
}

// On the collector thread: makes `object` gray or black, and returns its current address.
inline Offset ConcurrentEvacuator::Visit(Offset object) {
  if (IsProcessed(object)) return object;
  const LockWord word = LoadLockWord(object);
  if (word.IsForwarded()) return word.forwarding_address();
  if (word.IsGray()) return object;  // A mutator has grayed and queued it.
  const ObjectLayout& layout = GetObjectLayout(base_, base_ + object);
  const uint32_t bytes = ObjectModel::GetSize(layout, base_ + object);
  const bool gray = HasReferences(layout);
  Offset address = object;
  if (regions_.GetState(object) == State::kFrom) {
    address = Copy(RegionSpace::Copier::kCollector, buffer_, object, bytes, gray);
    if (address == 0) return LoadLockWord(object).forwarding_address();
  } else if (gray && !TryGray(object)) {
    return object;
  }
  Mark(object, address, bytes);
  if (gray) stack_.Push(address);
  return address;
}

// An edge whose slot is 0 is a sentinel: all references of its target have been followed.
inline void ConcurrentEvacuator::FollowEdge(Edge edge) {
  if (edge.slot == 0) return Blacken(edge.target);
  const Offset address = Visit(edge.target);
  if (address == edge.target) return;
  // The exchange fails if a mutator has overwritten the slot, and that value is up to date.
  std::atomic_ref(*spaces_.reservation.At<Offset>(edge.slot))
      .compare_exchange_strong(edge.target, address);
}

inline void ConcurrentEvacuator::EnqueueEdge(Queue& queue, Edge edge) {
  if (queue.full()) FollowEdge(queue.Pop());
  queue.Push(base_ + edge.target, edge);
}

inline void ConcurrentEvacuator::EnqueueSlot(Queue& queue, Offset slot) {
  const Offset target = LoadWord(base_, slot);
  if (!IsProcessed(target)) EnqueueEdge(queue, {slot, target});
}

void ConcurrentEvacuator::Drain() {
  Queue queue;
  while (!stack_.empty() || !queue.empty() || DrainMutatorGrayQueue()) {
    if (stack_.empty()) {
      FollowEdge(queue.Pop());
      continue;
    }
    const Offset object = stack_.Pop();
    ForEachObjectSlot(base_, base_ + object,
                      [&](uint32_t offset) { EnqueueSlot(queue, object + offset); });
    EnqueueEdge(queue, {0, object});
  }
  context_.counters.Add(&Statistics::bytes_marked, std::exchange(marked_bytes_, 0));
}

bool ConcurrentEvacuator::DrainMutatorGrayQueue() {
  os::MutexLock lock(mutex_);
  const std::vector<GrayObject> batch = std::exchange(mutator_gray_queue_, {});
  lock.unlock();
  for (const auto [from, object] : batch) {
    // The object is marked already if this thread blackened it between the mutator's test of the
    // mark bit and its TryGray.
    if (from != object || !spaces_.marks.IsMarked(object)) Mark(from, object, GetSize(object));
    stack_.Push(object);
  }
  return !batch.empty();
}

void ConcurrentEvacuator::AddToRememberedSet(std::span<const Extent> extents) {
  Offset last_holder = 0;
  for (const Extent extent : extents) {
    ForEachMarkedSlot(base_, spaces_.marks, extent, [&](Offset holder, Offset slot) {
      if (spaces_.marks.IsMarked(LoadWord(base_, slot))) return;
      remembered_slots_.push_back(slot);
      if (std::exchange(last_holder, holder) != holder && TryGray(holder)) {
        remembered_holders_.push_back(holder);
      }
    });
  }
}

void ConcurrentEvacuator::FlipRoots() {
  DCHECK(context_.host.IsInPause());
  DCHECK(!tracing_ && stack_.empty());
  immovable_at_flip_ =
      spaces_.pool.FindUsedRuns({spaces_.reservation.moving().end, spaces_.reservation.size()});
  tracing_ = true;
  UpdateRoots(context_, [this](Offset root) { return Visit(root); });
}

void ConcurrentEvacuator::ScanRememberedSet() {
  constexpr size_t kPrefetchDistance = 16;
  Queue queue;
  for (size_t i = 0; i < remembered_slots_.size(); ++i) {
    __builtin_prefetch(
        base_ + remembered_slots_[std::min(i + kPrefetchDistance, remembered_slots_.size() - 1)]);
    EnqueueSlot(queue, remembered_slots_[i]);
  }
  while (!queue.empty()) FollowEdge(queue.Pop());
  for (const Offset holder : remembered_holders_) Blacken(holder);
  remembered_slots_.clear();
  remembered_holders_.clear();
}

void ConcurrentEvacuator::Trace() {
  DCHECK(tracing_);
  ScanRememberedSet();
  Drain();
  context_.host.weak_table().BlockAccess();
  while (true) {
    os::HitSyncPoint("gray objects drained");
    // A mutator may have loaded a reference from a gray object and not yet queued the referent. The
    // handshake waits for its read barrier to return.
    context_.host.RunHandshake([](Thread& /*thread*/) {});
    os::MutexLock lock(mutex_);
    if (mutator_gray_queue_.empty()) {
      tracing_ = false;
      return;
    }
    lock.unlock();
    Drain();
  }
}

Ref ConcurrentEvacuator::KeepAlive(Ref object) { return Ref{Visit(ToOffset(object))}; }

Ref ConcurrentEvacuator::FindSurvivor(Ref ref) {
  const Offset object = ToOffset(ref);
  if (IsProcessed(object)) return ref;
  if (object >= spaces_.reservation.moving().end) {
    // Objects that the immovable spaces allocated since the flip lie on other pages, and survive
    // this collection.
    const auto run = std::ranges::upper_bound(immovable_at_flip_, object, {}, &Extent::end);
    return run != immovable_at_flip_.end() && run->Contains(object) ? Ref::kNull : ref;
  }
  const LockWord word = LoadLockWord(object);
  return word.IsForwarded() ? Ref{word.forwarding_address()} : Ref::kNull;
}

void ConcurrentEvacuator::ProcessReferences() {
  DCHECK(!tracing_);
  context_.host.weak_table().ProcessEntries(*this);
  regions_.RetireCopyBuffer(RegionSpace::Copier::kCollector, buffer_);
  regions_.RetireCopyBuffer(RegionSpace::Copier::kMutators, mutators_buffer_);
}

void ConcurrentEvacuator::Trim() {
  stack_.Trim();
  remembered_slots_.shrink_to_fit();
  remembered_holders_.shrink_to_fit();
}

Ref ConcurrentEvacuator::ReadBarrier(Ref loaded) {
  const Offset object = ToOffset(loaded);
  if (!tracing_ || IsProcessed</*kOnMutator=*/true>(object)) return loaded;
  const LockWord word = LoadLockWord(object);
  if (word.IsForwarded()) return Ref{word.forwarding_address()};
  return word.IsGray() ? loaded : Ref{GrayOnMutator(object)};
}

Offset ConcurrentEvacuator::GrayOnMutator(Offset object) {
  os::HitSyncPoint("read barrier missed");
  const os::MutexLock lock(mutex_);
  if (regions_.GetState(object) == State::kFrom) {
    const Offset copy =
        Copy(RegionSpace::Copier::kMutators, mutators_buffer_, object, GetSize(object), true);
    if (copy == 0) return LoadLockWord(object).forwarding_address();
    mutator_gray_queue_.push_back({object, copy});
    return copy;
  }
  // Tracing may have ended since the caller's test, if `object` came from a weak table whose access
  // was not blocked.
  if (tracing_ && TryGray(object)) mutator_gray_queue_.push_back({object, object});
  return object;
}

}  // namespace lifeline

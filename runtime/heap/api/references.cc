#include "lifeline/references.h"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/fast_path.h"
#include "lifeline/heap.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/object/class_table.h"
#include "runtime/heap/roots/soft_references.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/deadline.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

struct ReferenceQueue::State {
  std::condition_variable_any not_empty;
  os::ForkSafeMutex mutex{[this] { std::construct_at(&not_empty); }};
  std::deque<Global> references GUARDED_BY(mutex);
  bool is_open GUARDED_BY(mutex) = true;
};

namespace {

// A reference object has two fields. The first is an ordinary reference to a soft referent, so
// tracing needs no special case for it. The second is the index of a weak table entry. The entry
// belongs to the reference only if that object is its holder: a cleared or copied reference may
// contain any index.
constexpr uint32_t kWeakEntryOffset = kHeaderBytes + sizeof(Ref);
// Makes the index out of range for WeakTable::ReadLink, so that a phantom reference reads as null.
constexpr uint32_t kPhantomEntryBit = 1U << 31;

class EnqueueingClient final : public WeakClient {
 public:
  explicit EnqueueingClient(std::shared_ptr<ReferenceQueue::State> queue)
      : queue_(std::move(queue)) {}

  void OnUnreachable(Global reference) override {
    const os::MutexLock lock(queue_->mutex);
    if (!queue_->is_open) return;
    queue_->references.push_back(std::move(reference));
    queue_->not_empty.notify_one();
  }

 private:
  std::shared_ptr<ReferenceQueue::State> queue_;
};

template <typename T>
T* GetFieldAddress(const HeapReservation& reservation, Ref reference, uint32_t offset) {
  return reservation.At<T>(ToOffset(reference) + offset);
}

Ref LoadSoftReferent(MutatorBase& mutator, Ref reference) {
  const NativeHeap& heap = GetNativeHeap(mutator);
  const Ref referent =
      LoadOnce(GetFieldAddress<Ref>(heap.spaces.reservation, reference, kSoftReferentOffset));
  const bool needs_barrier = referent != Ref::kNull && mutator.barrier() == Barrier::kBaker;
  return needs_barrier ? mutator.ReadBarrierSlow(referent) : referent;
}

uint32_t LoadWeakEntry(const HeapReservation& reservation, Ref reference) {
  return LoadOnce(GetFieldAddress<uint32_t>(reservation, reference, kWeakEntryOffset));
}

void RequireReferenceClass(const ClassTable& classes, uint32_t word, Class base) {
  if (word == base.word) return;
  const ClassInfo& actual = classes.GetClass(word);
  for (const ClassInfo* info = actual.super; info != nullptr; info = info->super) {
    if (info->word == base.word) return;
  }
  throw UsageError("class " + actual.name +
                   " is not a reference; define it with References::type() as its super");
}

void RequireReference(const MutatorBase& mutator, Ref object, Class base) {
  if (object == Ref::kNull) {
    throw UsageError("reference is null; pass an object from References::New");
  }
  RequireReferenceClass(GetNativeHeap(mutator).host.classes(), mutator.ClassWord(object), base);
}

}  // namespace

ReferenceQueue::ReferenceQueue() : state_(std::make_shared<State>()) {}

ReferenceQueue::~ReferenceQueue() {
  const os::MutexLock lock(state_->mutex);
  state_->is_open = false;
  state_->references.clear();
}

Unrooted ReferenceQueue::Take(MutatorBase& mutator, std::chrono::nanoseconds timeout) {
  Global reference;
  const auto try_dequeue = [&] {
    state_->mutex.AssertHeld();
    if (state_->references.empty()) return false;
    reference = std::move(state_->references.front());
    state_->references.pop_front();
    return true;
  };
  if (const os::MutexLock lock(state_->mutex); try_dequeue() || timeout.count() <= 0) {
    return Unrooted(reference.raw());
  }
  {
    const ScopedBlocking blocking(GetAttachedThread(mutator));
    os::MutexLock lock(state_->mutex);
    state_->not_empty.wait_until(lock, os::ComputeDeadline(timeout), try_dequeue);
  }
  return Unrooted(reference.raw());
}

References::References(Heap& heap)
    : type_(heap.DefineClass(
          {"java.lang.ref.Reference",
           {{"softReferent", FieldType::kReference}, {"weakEntry", FieldType::kInt}}})) {}

Unrooted References::CreateReference(MutatorBase& mutator, Strength strength, Ref referent,
                                     ReferenceQueue* queue, Class type) const {
  NativeHeap& heap = GetNativeHeap(mutator);
  RequireReferenceClass(heap.host.classes(), type.word, type_);
  HandleScope scope(mutator);
  const Handle target = scope.Hold(referent);
  Ref reference{mutator.AllocateSlow(type.word, type.bytes, Placement::kMoving)};
  StoreOnce(GetFieldAddress<uint32_t>(heap.spaces.reservation, reference, kClassWordOffset),
            type.word);
  PublicationFence();
  if (!target) return Unrooted(reference);

  WeakTable& weak_table = heap.host.weak_table();
  reference = weak_table.WaitForAccess(mutator, detail::MarkRefValid(reference));
  using Kind = WeakTable::Kind;
  Kind kind = strength == Strength::kWeak ? Kind::kWeak : Kind::kPhantom;
  if (strength == Strength::kSoft) {
    kind = Kind::kSoft;
    SetSoftReferent(mutator.state(), reference, target.raw());
  }
  const uint32_t entry = weak_table.AddEntry(
      kind, {reference, target.raw()},
      queue != nullptr ? std::make_unique<EnqueueingClient>(queue->state_) : nullptr);
  StoreOnce(GetFieldAddress<uint32_t>(heap.spaces.reservation, reference, kWeakEntryOffset),
            kind == Kind::kPhantom ? entry | kPhantomEntryBit : entry);
  PublicationFence();
  return Unrooted(reference);
}

Unrooted References::GetReferent(MutatorBase& mutator, Ref reference) const {
  RequireReference(mutator, reference, type_);
  if (const Ref soft = LoadSoftReferent(mutator, reference); soft != Ref::kNull) {
    return Unrooted(soft);
  }
  const NativeHeap& heap = GetNativeHeap(mutator);
  WeakTable& weak_table = heap.host.weak_table();
  reference = weak_table.WaitForAccess(mutator, reference);
  const WeakTable::Link link = weak_table.ReadLink(
      GetAttachedThread(mutator), LoadWeakEntry(heap.spaces.reservation, reference));
  return Unrooted(link.holder == reference ? link.referent : Ref::kNull);
}

void References::ClearReferent(MutatorBase& mutator, Ref reference) const {
  RequireReference(mutator, reference, type_);
  const NativeHeap& heap = GetNativeHeap(mutator);
  WeakTable& weak_table = heap.host.weak_table();
  reference = weak_table.WaitForAccess(mutator, reference);
  weak_table.ClearEntry(GetAttachedThread(mutator),
                        LoadWeakEntry(heap.spaces.reservation, reference) & ~kPhantomEntryBit,
                        reference,
                        [&] { SetSoftReferent(mutator.state(), reference, Ref::kNull); });
}

void WeakGlobal::AddEntry(MutatorBase& mutator, Ref object) {
  heap_ = &GetNativeHeap(mutator);
  WeakTable& weak_table = heap_->host.weak_table();
  object = weak_table.WaitForAccess(mutator, object);
  entry_ = weak_table.AddEntry(WeakTable::Kind::kWeakGlobal, {.referent = object}, nullptr);
}

WeakGlobal& WeakGlobal::operator=(WeakGlobal&& other) noexcept {
  WeakGlobal previous(std::move(other));
  std::swap(heap_, previous.heap_);
  std::swap(entry_, previous.entry_);
  return *this;
}

WeakGlobal::~WeakGlobal() {
  if (heap_ != nullptr) heap_->host.weak_table().RemoveEntry(entry_);
}

Unrooted WeakGlobal::Get(MutatorBase& mutator) const {
  if (heap_ == nullptr) return Unrooted(Ref::kNull);
  WeakTable& weak_table = heap_->host.weak_table();
  AttachedThread& thread = GetAttachedThread(mutator);
  weak_table.WaitForAccess(thread);
  return Unrooted(weak_table.ReadLink(thread, entry_).referent);
}

}  // namespace lifeline

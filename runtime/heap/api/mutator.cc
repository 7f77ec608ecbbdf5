#include "lifeline/mutator.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/fast_path.h"
#include "lifeline/heap.h"
#include "lifeline/heap_view.h"
#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/core/pinning.h"
#include "runtime/heap/core/stopped_heap.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/thread/allocation_sampler.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attached_thread.h"
#include "runtime/heap/thread/attachments.h"

namespace lifeline {

MutatorBase::MutatorBase(Heap& heap, Barrier compiled_barrier) : heap_(&GetNativeHeap(heap)) {
  state_.barrier = heap.barrier();
  // kCard dirties every card that kOldCard does, so it is correct for that barrier too.
  const bool is_compatible_superset =
      compiled_barrier == Barrier::kCard && barrier() == Barrier::kOldCard;
  if (compiled_barrier != Barrier::kAny && compiled_barrier != barrier() &&
      !is_compatible_superset) {
    throw UsageError("this Mutator was compiled for a barrier that collector '" +
                     heap.options().collector + "' does not use; use Mutator<> or Heap::Run");
  }
  auto thread = std::make_unique<AttachedThread>(heap_->host.threads(), state_);
  AttachThread(*thread);
  thread_ = thread.release();
}

MutatorBase::~MutatorBase() {
  const std::unique_ptr<AttachedThread> thread(thread_);
  DetachThread(*thread);
}

Global MutatorBase::CreateGlobal(Ref value) {
  return detail::Access::CreateGlobal(heap_->host.globals(), value);
}

void MutatorBase::EnterNative() { thread_->EnterNative(); }

void MutatorBase::LeaveNative() { thread_->LeaveNative(); }

void MutatorBase::PollSlow() { thread_->PollSafepoint(); }

uint32_t MutatorBase::AllocateSlow(uint32_t class_word, uint64_t bytes, Placement placement) {
  AllocationSampler& sampler = thread_->sampler();
  const uint32_t interval = heap_->listeners.sampling_interval();
  if (interval == 0 && !sampler.has_been_enabled()) {
    return heap_->allocator.Allocate(*thread_, bytes, placement);
  }

  const uint64_t weight = sampler.OnSlowPathEntry(state_, bytes, interval);
  const Offset object = heap_->allocator.Allocate(*thread_, bytes, placement);
  sampler.OnSlowPathExit(state_, bytes, interval);
  if (weight != 0) {
    const ClassInfo& type = heap_->host.classes().GetClass(class_word);
    heap_->listeners.Notify(
        [&](Listener& listener) { listener.OnAllocation(type, bytes, weight); });
  }
  return object;
}

void MutatorBase::SampleStore(Ref object, uint32_t offset) {
  state_.stores_to_sample = heap_->collector->SampleStore(*thread_, object, offset);
}

Ref MutatorBase::ReadBarrierSlow(Ref loaded) {
  return heap_->collector->ReadBarrier(*thread_, loaded);
}

Unrooted MutatorBase::NewNonMoving(Class type) {
  return PublishObject(AllocateSlow(type.word, type.bytes, Placement::kNonMoving), type.word);
}

Unrooted MutatorBase::NewNonMovingArray(ArrayClass type, uint64_t length) {
  return PublishObject(
      AllocateSlow(type.word, ComputeArrayBytes(type, length), Placement::kNonMoving), type.word,
      static_cast<uint32_t>(length));
}

void MutatorBase::Collect() {
  if (heap_->options.disable_explicit_gc) return;
  heap_->waiter.RunWait(*thread_, Cause::kExplicit, [this] {
    heap_->scheduler.CollectAndWait({Cause::kExplicit, CollectionKind::kFullCompacting});
  });
}

void MutatorBase::Inspect(const std::function<void(const HeapView&)>& visit) {
  const StoppedHeap stopped(*heap_);
  visit(HeapView(*heap_));
}

void HandleScope::ThrowHandleLimitExceeded() {
  throw Error("the thread has reached its limit of " +
              std::to_string(AttachedThread::kMaxHandleCount) +
              " handles; open a HandleScope inside the loop that creates them");
}

void HandleScope::ThrowNotInnermost() {
  throw UsageError(
      "cannot create a handle in a HandleScope while an inner scope or Synchronized is open; "
      "open a new scope there, or Set a handle that was created before it");
}

void Pin::PinAndFaultIn() { PinObject(GetNativeHeap(mutator_).context, object_.raw()); }

Pin::~Pin() { UnpinObject(GetNativeHeap(mutator_).context, object_.raw()); }

}  // namespace lifeline

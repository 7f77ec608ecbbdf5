#pragma once

// The binding seam: all that the collectors know of the runtime whose objects they manage.
//
// A binding is one header, which LIFELINE_BINDING_HEADER names when the library is compiled. It
// defines `struct lifeline::Binding` with the four types that BindingContract lists. References are
// always 32-bit offsets from the heap's base, and objects are aligned to kObjectAlignment.
//
// The concepts check signatures. The relocator also relies on three promises that they cannot
// check:
//
// 1. Scanning part of an object is async-signal-safe. GetLayout, GetSize, ForEachSlot and
//    ForEachSlotInRange run in the SIGBUS handler, on a copy of a page, so they take no lock,
//    allocate nothing and read no other object. For an object that can move, the class word and the
//    length lie in its first 16 bytes, and no reference lies in its first 8.
// 2. Class metadata never moves. A class word stays valid, and its Layout stays unchanged and
//    outside the moving space, for as long as an object has it.
// 3. New memory can be parsed. In a pause, and once a thread's buffers are retired, each 8-byte
// word in them is either part of an object with an initialized header, or a word for which IsGap
// returns true.
//
// The binding's write barrier must dirty a card after each reference store. It needs no fence.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding_types.h"

#ifdef LIFELINE_BINDING_HEADER
#define LIFELINE_NATIVE_BINDING 0
#include LIFELINE_BINDING_HEADER
#else
#define LIFELINE_NATIVE_BINDING 1
#include "runtime/heap/object/native_binding.h"
#endif

namespace lifeline {

// The inline part, which runs in the inner loops of marking and relocation. `object` points to an
// object or to a copy of it, and an `offset` counts from the object's start.
template <typename Model>
concept ObjectModelContract =
    requires(const typename Model::Layout& layout, const std::byte* base, std::byte* object,
             uint32_t class_word, uint32_t offset, Offset holder, Offset* slots,
             void (*visit)(uint32_t), uint32_t (*next_random)()) {
      // Sizes.
      requires Model::kMinObjectBytes % kObjectAlignment == 0;
      { Model::LoadClassWord(object) } -> std::same_as<uint32_t>;
      { Model::GetLayout(base, class_word) } -> std::same_as<const typename Model::Layout&>;
      { Model::GetSize(layout, object) } -> std::same_as<uint32_t>;
      // Whether the 8 bytes at this position of new memory belong to no object.
      { Model::IsGap(object) } -> std::same_as<bool>;

      // Calls `visit(offset)` for each reference slot, weak ones included, and returns the size.
      { Model::ForEachSlot(layout, object, visit) } -> std::same_as<uint32_t>;
      // Visits the slots between two offsets, of which the second is at most the object's size. The
      // header may be on a page that is not mapped, so this function does not receive the object.
      Model::ForEachSlotInRange(layout, offset, offset, visit);
      // A branch-free path for objects with at most kMaxListedSlots slots, none of them weak.
      // ListSlots writes kMaxListedSlots heap offsets to `slots`, and returns how many of them are
      // valid.
      { Model::HasListedSlots(layout) } -> std::same_as<bool>;
      { Model::ListSlots(layout, holder, slots) } -> std::same_as<uint32_t>;
      requires Model::kMaxListedSlots > 0;

      // Marking does not follow a weak slot. If its referent is unmarked, marking calls
      // DiscoverReference(holder), on any marking thread and possibly more than once.
      { Model::IsWeakSlot(base, holder, offset) } -> std::same_as<bool>;
      Model::DiscoverReference(holder);

      // Header bits. kNewBit is the value for MutatorState::new_bit, or 0 if the write barrier does
      // not filter stores to new objects. Marking calls ClearNewBit on each object that it scans.
      { Model::kNewBit } -> std::convertible_to<uint32_t>;
      Model::ClearNewBit(object);
      // LGP keys its filters by identity hash. FindIdentityHash returns 0 if none is in the header.
      { Model::FindIdentityHash(object) } -> std::same_as<uint32_t>;
      Model::TryAssignIdentityHash(object, next_random);

      // Cards. The table starts out zeroed, so one of the two values is 0. Starting dirty is
      // harmless.
      requires Model::kCardShift <= 12;
      requires(Model::kCleanCard == Card{0}) != (Model::kDirtyCard == Card{0});
      // Whether a dirty card that overlaps the object may stand for a store to any of its slots.
      { Model::MustScanWholeObject(layout, /*is_header_on_cards=*/true) } -> std::same_as<bool>;
    };

// Reads objects for the verifier. It should share no code with the object model.
template <typename Inspector>
concept InspectorContract =
    requires(const Inspector& inspector, Ref object, void (*visit)(uint32_t offset, Ref target)) {
      // Returns 0 if the object's class word is invalid.
      { inspector.FindSize(object) } -> std::same_as<uint64_t>;
      { inspector.GetClassName(object) } -> std::same_as<std::string>;
      inspector.ForEachReference(object, visit);
    };

// The out-of-line part. Each heap has one Host.
template <typename Type>
concept HostContract = std::constructible_from<Type, const HostEnvironment&> &&
                       requires(Type& host, Thread& thread, const std::function<void()>& body,
                                const ThreadVisitor& visit_thread, std::vector<Ref>& roots,
                                const RootVisitor& visit_roots, WeakProcessingVisitor& visitor,
                                const ForwardingFunction& forward) {
                         // Runs `body`, on any thread, while every mutator is suspended at a
                         // safepoint.
                         host.RunInPause(body);
                         // True only inside such a call, and not in pauses that the runtime makes
                         // for other reasons.
                         { host.IsInPause() } -> std::same_as<bool>;
                         host.ForEachSuspendedThread(visit_thread);
                         // Runs the visitor once for each mutator, while that one is at a
                         // safepoint, and waits for all. Calls may overlap. Every store that a
                         // mutator made before its call is visible afterwards.
                         host.RunHandshake(visit_thread);
                         { host.CountRunningThreads() } -> std::same_as<uint32_t>;
                         // Returns null unless the caller is a mutator that a pause would wait for.
                         { host.FindCurrentThread() } -> std::same_as<Thread*>;
                         // Runs `body` on the calling thread without holding up pauses. The first
                         // argument is the caller's Thread, or null if that is unknown or if the
                         // caller is not a mutator.
                         host.RunBlocked(&thread, body);
                         host.PollSafepoint(thread);
                         // The collector is about to reset the thread's MutatorState::tlab.
                         Type::OnTlabRetired(thread);

                         // For concurrent marking, both append to `roots`: the first in a
                         // handshake, and the second while mutators run. They may miss roots, since
                         // the remark pause visits all of them.
                         host.CopyThreadRoots(thread, roots);
                         host.CopyGlobalRoots(roots);
                         // Visits every strong root, in a pause.
                         host.VisitRoots(RootAccess::kRead, visit_roots);

                         // Reference processing has three steps: one before the remark pause, one
                         // at its end, and one between it and sweeping. A binding does its work in
                         // whichever suit it.
                         host.PrecleanReferences(visitor);
                         host.ProcessReferencesInPause(visitor);
                         host.ProcessReferencesConcurrently(visitor);
                         // Each weak root must be forwarded exactly once: in the flip pause, or
                         // directly after it.
                         host.UpdateWeakRootsInPause(forward);
                         host.UpdateWeakRootsConcurrently(forward);
                         // The collections that `body` waits for treat soft references as weak
                         // ones.
                         host.RunClearingSoftReferences(thread, body);

                         // Releases the unused memory of root tables.
                         host.TrimInPause();
                         { host.CreateInspector() } -> InspectorContract;
                       };

template <typename Type>
concept BindingContract =
    ObjectModelContract<typename Type::ObjectModel> && HostContract<typename Type::Host> &&
    // For its lifetime, a HeapMapping keeps the ranges of an AddressLayout mapped at base(), as
    // private zeroed memory without huge pages. It may choose a base of 0.
    std::constructible_from<typename Type::HeapMapping, const AddressLayout&> &&
    requires(const typename Type::HeapMapping& mapping, typename Type::CollectorThread& thread,
             std::function<void()> loop) {
      { mapping.base() } -> std::same_as<std::byte*>;
      // The thread that runs collections. os::DaemonThread documents these.
      thread.Start("name", loop);
      { thread.started() } -> std::same_as<bool>;
      thread.Join();
      thread.Forget();
    };

static_assert(BindingContract<Binding>);

using ObjectModel = Binding::ObjectModel;
using Host = Binding::Host;
using HeapMapping = Binding::HeapMapping;
using CollectorThread = Binding::CollectorThread;

// `object` may point to a copy outside the heap. `base` is the heap's.
inline const ObjectModel::Layout& GetObjectLayout(const std::byte* base, const std::byte* object) {
  return ObjectModel::GetLayout(base, ObjectModel::LoadClassWord(object));
}

inline uint32_t GetObjectSize(const std::byte* base, const std::byte* object) {
  return ObjectModel::GetSize(GetObjectLayout(base, object), object);
}

// Calls `visit(offset)` for each reference slot of `object`, and returns the object's size.
template <typename Visit>
[[gnu::always_inline]] inline uint32_t ForEachObjectSlot(const std::byte* base,
                                                         const std::byte* object, Visit&& visit) {
  return ObjectModel::ForEachSlot(GetObjectLayout(base, object), object, visit);
}

}  // namespace lifeline

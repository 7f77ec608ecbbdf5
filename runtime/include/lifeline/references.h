#pragma once

// References that do not keep their object alive. Every call that takes a mutator is a safepoint.

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "lifeline/heap.h"

namespace lifeline {

enum class Strength : uint8_t {
  kSoft,     // Cleared only when an allocation would otherwise fail.
  kWeak,     // Cleared once the referent is not strongly or softly reachable.
  kPhantom,  // Never readable. Cleared once not even a finalizer can reach the referent.
};

// Receives the references that the collector has cleared, and keeps them alive until Take returns
// them. Thread-safe. It must not outlive its heap, but references registered with it may outlive
// it.
class ReferenceQueue {
 public:
  struct State;

  ReferenceQueue();
  ReferenceQueue(const ReferenceQueue&) = delete;
  ReferenceQueue& operator=(const ReferenceQueue&) = delete;
  ~ReferenceQueue();

  // Removes and returns the oldest reference. Returns null if none is enqueued within `timeout`.
  Unrooted Take(MutatorBase& mutator, std::chrono::nanoseconds timeout = {});

 private:
  friend class References;
  std::shared_ptr<State> state_;
};

// Creates and reads reference objects with the semantics of java.lang.ref. They are ordinary heap
// objects: a reference that becomes unreachable is freed, and never enqueued. Thread-safe.
class References {
 public:
  // Defines the reference class in `heap`, so create one References per heap and keep it.
  explicit References(Heap& heap);

  // Use it as ClassSpec::super to define a reference class with additional fields.
  Class type() const { return type_; }

  // Throws UsageError if `subclass` does not extend type(). Get and Clear throw it for an object
  // whose class does not.
  template <Operand Referent>
  Unrooted New(MutatorBase& mutator, Strength strength, Referent&& referent,
               ReferenceQueue* queue = nullptr, std::optional<Class> subclass = {}) const {
    return CreateReference(mutator, strength, RefOf(std::forward<Referent>(referent)), queue,
                           subclass.value_or(type_));
  }
  // Returns the referent. Returns null for a cleared reference and for a phantom reference.
  template <Operand Reference>
  Unrooted Get(MutatorBase& mutator, Reference&& reference) const {
    return GetReferent(mutator, RefOf(std::forward<Reference>(reference)));
  }
  // Clears the reference. If it has not been enqueued yet, it never will be.
  template <Operand Reference>
  void Clear(MutatorBase& mutator, Reference&& reference) const {
    ClearReferent(mutator, RefOf(std::forward<Reference>(reference)));
  }

 private:
  Unrooted CreateReference(MutatorBase& mutator, Strength strength, Ref referent,
                           ReferenceQueue* queue, Class type) const;
  Unrooted GetReferent(MutatorBase& mutator, Ref reference) const;
  void ClearReferent(MutatorBase& mutator, Ref reference) const;

  Class type_;
};

// The equivalent of JNI's weak global reference. It refers to its object until not even a finalizer
// can reach that object. Any attached thread may read it, and any thread may destroy it. It must
// not outlive its heap.
class WeakGlobal {
 public:
  WeakGlobal() = default;
  template <Operand Object>
  WeakGlobal(MutatorBase& mutator, Object&& object) {
    AddEntry(mutator, RefOf(std::forward<Object>(object)));
  }
  WeakGlobal(WeakGlobal&& other) noexcept
      : heap_(std::exchange(other.heap_, nullptr)), entry_(other.entry_) {}
  WeakGlobal& operator=(WeakGlobal&& other) noexcept;
  ~WeakGlobal();

  // Returns the object, or null if it has been freed.
  Unrooted Get(MutatorBase& mutator) const;

 private:
  void AddEntry(MutatorBase& mutator, Ref object);

  NativeHeap* heap_ = nullptr;
  uint32_t entry_ = 0;
};

}  // namespace lifeline

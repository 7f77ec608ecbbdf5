#pragma once

// A heap and its shadow graph. The shadow graph consists of plain C++ objects, one for each heap
// object, and is the oracle for what the heap must contain.

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <string_view>
#include <vector>

#include "lifeline/finalizers.h"
#include "lifeline/heap.h"
#include "lifeline/references.h"

namespace lifeline::stress {

enum class ObjectKind : uint8_t { kInstance, kArray, kBytes, kString, kReference };

// The expected state of one heap object.
struct ShadowObject {
  uint64_t id = 0;
  ObjectKind kind = ObjectKind::kInstance;
  uint32_t class_word = 0;
  uint32_t length = 0;
  uint32_t bytes = 0;
  std::vector<ShadowObject*> edges;  // Guarded by World::GetLock.

  // These three apply to ObjectKind::kReference.
  ShadowObject* referent = nullptr;
  Strength strength = Strength::kWeak;
  std::atomic<bool> cleared = false;  // Whether the program has called References::Clear.

  std::atomic<uint32_t> hash = 0;
  std::atomic<bool> locked = false;
  // The heap has finalized the object, or has cleared a soft or weak reference to it. The program
  // must never reach it again through strong references.
  std::atomic<bool> reported_unreachable = false;
  // The heap has run its cleaner, or has cleared a weak global to it. No path may lead to it again.
  std::atomic<bool> reported_freed = false;
  std::atomic<int> pending_callbacks = 0;  // Finalizers and cleaners that have not run yet.

  // Used by the traversals between rounds: the last one that visited this object, and the root
  // slot in which that traversal holds the heap object.
  uint32_t visit_epoch = 0;
  Ref* slot = nullptr;
};

struct InstanceClass {
  Class type;
  uint32_t reference_count;
  Field<uint64_t> id;
};

class ShadowedHeap {
 public:
  static constexpr size_t kGlobalCount = 48;

  // `label` identifies the run in the message that reports a mismatch.
  ShadowedHeap(const Options& options, std::string label);

  // Prints `expectation` and aborts unless `condition` holds, because nothing can be trusted after
  // a mismatch.
  void Require(bool condition, std::string_view expectation) const;
  // Requires that `object` is the heap object that `shadow` describes, or that both are null.
  void CheckIdentity(Mutator<>& mutator, Ref object, const ShadowObject* shadow) const;
  // Like CheckIdentity, and also requires that the heap has not reported the object as unreachable.
  void CheckReachable(Mutator<>& mutator, Ref object, const ShadowObject* shadow) const;
  void CheckContents(std::span<const uint8_t> data, const ShadowObject& shadow) const;
  // Returns the referent of `reference`, after checking it against `shadow`. This is a safepoint.
  Ref GetReferent(Mutator<>& mutator, Ref reference, ShadowObject& shadow) const;

  static Ref LoadEdge(Mutator<>& mutator, Ref object, const ShadowObject& shadow, uint32_t edge);
  static void StoreEdge(Mutator<>& mutator, Ref object, const ShadowObject& shadow, uint32_t edge,
                        Ref to);
  static uint8_t ComputePatternByte(uint64_t id, size_t index) {
    return (id >> index % 4 * 8) + index / 4;
  }
  static std::string MakeText(const ShadowObject& shadow);
  // Returns the lock that makes an access to the heap and to the shadow graph atomic, for the
  // object or the global with this `id`. A thread must not reach a safepoint while it holds the
  // lock.
  std::mutex& GetLock(uint64_t id) { return locks_[id % locks_.size()]; }

  // The following three functions may be called only between rounds, when no RandomProgram runs.

  // Compares every reachable object with its shadow, and returns their total size in bytes. If
  // `exact` is set, it collects first, and requires every weak reference to garbage to be cleared.
  uint64_t VerifyGraph(Mutator<>& mutator, bool exact);
  // Takes ownership of `new_shadows`. Then frees each shadow that is not reachable from the
  // globals, from `extra_roots`, or from a shadow with a pending callback.
  void SweepShadows(std::list<ShadowObject> new_shadows, std::vector<ShadowObject*> extra_roots);
  // Clears every root, and requires that all callbacks run and that the heap becomes empty.
  void CheckNoLeaks(Mutator<>& mutator);

  Heap heap;
  const References references{heap};
  std::vector<InstanceClass> instance_classes;  // The first has no references.
  InstanceClass reference_class;
  Field<uint32_t> times_enqueued;
  ArrayClass array_class;  // Element 0 is an instance that holds the id.
  ArrayClass bytes_class;
  std::array<Global, kGlobalCount> globals;
  std::array<ShadowObject*, kGlobalCount> shadow_globals = {};
  ReferenceQueue queue;
  std::atomic<uint64_t> next_id = 1;

 private:
  uint64_t LoadId(Mutator<>& mutator, Ref instance) const;

  const std::string label_;
  std::array<std::mutex, 61> locks_;
  std::list<ShadowObject> shadows_;
  uint32_t visit_epoch_ = 0;

 public:
  // Declared last so that it is destroyed first, because its finalizers use the other members.
  FinalizerDaemon daemon{heap, {.timeout = std::chrono::minutes(10)}};
};

}  // namespace lifeline::stress

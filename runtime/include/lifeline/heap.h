#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/listener.h"
#include "lifeline/mutator.h"
#include "lifeline/options.h"
#include "lifeline/statistics.h"

namespace lifeline {

struct MoverChoice {
  std::string name;    // "vectored", "move", "copy" or "stw".
  std::string reason;  // Why no preferred mover could be used.
};

// Returns the page mover that a heap would use by default on this system. It tries the system
// calls.
MoverChoice ProbeMover();
size_t PageSize();

enum class ProcessState : uint8_t { kForeground, kBackground };

struct HeapUsage {
  uint64_t used_bytes;    // In all spaces, including garbage and fragmentation.
  uint64_t target_bytes;  // The size that the heap may reach before the next collection ends.
  uint64_t limit_bytes;   // The growth limit if there is one, and otherwise the heap limit.
  uint64_t immune_bytes;  // The part of `used_bytes` in boot images and the zygote space.
  uint64_t native_bytes;  // Registered native allocations, which are not in `used_bytes`.
};

// A garbage-collected heap. Any thread may call its functions, whether it is attached or not. Those
// that may block are safepoints, as are the constructor, the destructor and fork(). Detach every
// other thread and destroy every Global before destroying the heap.
class Heap {
 public:
  // Throws UsageError if `options` is invalid, and Error if the system cannot provide what it
  // requests.
  explicit Heap(const Options& options = {});
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  Class DefineClass(const ClassSpec& spec);
  ArrayClass DefineArrayClass(const std::string& name, FieldType element);
  const ClassInfo& Describe(uint32_t class_word) const;

  // Throws UsageError if the class has no such field, or if it does not hold a T.
  template <typename T>
  Field<T> FindField(Class type, std::string_view name) const {
    return {FindFieldOffset(type, name, detail::IsFieldTypeCompatible<T>)};
  }

  // Attaches the calling thread and calls `body(mutator)`, compiled once for each barrier.
  template <typename Body>
  decltype(auto) Run(Body&& body) {
    switch (barrier()) {
      case Barrier::kSampling:
        return RunWith<Barrier::kSampling>(body);
      case Barrier::kBaker:
        return RunWith<Barrier::kBaker>(body);
      case Barrier::kRuns:
        return RunWith<Barrier::kRuns>(body);
      case Barrier::kOldCard:
        return RunWith<Barrier::kOldCard>(body);
      default:
        return RunWith<Barrier::kCard>(body);
    }
  }

  // Returns the totals since construction or the last ResetStatistics. Work in progress is counted
  // when it ends, so call WaitUntilIdle first for exact values.
  Statistics statistics() const;
  void ResetStatistics();
  // Waits until no collection is running or pending.
  void WaitUntilIdle();
  HeapUsage usage() const;

  // Starts a full collection, unless one is running. It waits only with the option `deterministic`.
  void RequestCollection();
  // Registers `bytes` of memory outside the heap that objects keep alive. Such memory makes
  // collections start earlier, and the call waits for one if native allocation far outpaces them.
  void RegisterNativeAllocation(uint64_t bytes);
  void RegisterNativeFree(uint64_t bytes);
  // In the background the heap is compacted once, and then kept smaller.
  void SetProcessState(ProcessState state);
  // Raises the growth limit to the heap limit, as Android's largeHeap does. It may block.
  void ClearGrowthLimit();
  // Compacts the heap, and releases all unused memory to the kernel. Call it when memory is low.
  void Trim();

  // Compacts the live objects into the zygote space, which is never moved or collected, so that the
  // children of later forks keep sharing its pages. Throws UsageError while an object is pinned.
  void MakeZygote();
  // Call it in a zygote's child, before that enters a sandbox. It creates the child's collector
  // thread and userfaultfd, which the first collection would otherwise create, and lets the child
  // start up without a collection.
  void StartZygoteChild();

  // The listener must outlive the heap, or be removed first.
  void AddListener(Listener& listener);
  void RemoveListener(Listener& listener);

  const Options& options() const;
  Barrier barrier() const;
  MoverChoice mover() const;

 private:
  friend struct detail::Access;

  template <Barrier kBarrier, typename Body>
  decltype(auto) RunWith(Body& body) {
    Mutator<kBarrier> mutator(*this);
    return body(mutator);
  }
  uint32_t FindFieldOffset(Class type, std::string_view name,
                           bool (*is_compatible)(FieldType)) const;

  std::unique_ptr<NativeHeap> native_heap_;
};

}  // namespace lifeline

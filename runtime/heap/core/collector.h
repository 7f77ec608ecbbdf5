#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

// The interface between a heap and its collector. docs/adding-a-collector.md is the guide to it.
class Collector {
 public:
  virtual ~Collector() = default;

  // What mutators must do when they allocate, load and store. It never changes.
  virtual Barrier barrier() const = 0;
  // Whether freed pages stay resident for later allocations, or are released after each collection.
  virtual bool recycles_pages() const { return false; }

  // The next four are called with the collection mutex held.

  // Whether the next collection of CollectionKind::kAuto should trace the whole heap.
  virtual bool ShouldCollectFull() const { return true; }
  // Runs one collection on the collector thread. It must call Cycle::BeginBlackAllocation, and fill
  // in the collector's name and the live bytes in the cycle's record.
  virtual void Collect(Cycle& cycle) = 0;
  // Receives the finished record, from which the collector may choose the next collection's kind.
  virtual void OnCollectionEnd(const CollectionRecord& /*record*/) {}
  // Releases the memory of idle stacks and tables to the kernel.
  virtual void Trim() {}

  // The others are slow paths of mutators, and may run concurrently with a collection.

  // Allocates `bytes` of zeroed memory in the moving space from the buffers that `thread` holds.
  // Returns 0 if none has room.
  virtual Offset TryAllocate(Thread& thread, uint32_t bytes) {
    return thread.tlab_allocator().TryAllocate(bytes);
  }
  // Gives `thread` more memory from `space`, after which TryAllocate may succeed. Returns the bytes
  // that it took, or 0 if a collection is needed.
  virtual uint32_t Refill(Thread& thread, Space& space, uint32_t bytes) {
    return thread.tlab_allocator().Refill(space, bytes);
  }
  // Takes the thread's buffers back. It is called in a pause, or by a thread that is detaching.
  virtual void RetireBuffers(Thread& thread) { thread.RetireTlab(); }
  // The free bytes on used pages that are reserved for objects of particular size classes.
  virtual uint64_t free_slot_bytes() const { return 0; }

  // With Barrier::kSampling: `thread` has stored a reference at `offset` in `object`. Returns the
  // number of stores until the next sample.
  virtual int32_t SampleStore(Thread& /*thread*/, Ref /*object*/, uint32_t /*offset*/) {
    return INT32_MAX;
  }
  // With Barrier::kBaker: returns the up-to-date address of a reference loaded from a gray object.
  virtual Ref ReadBarrier(Thread& /*thread*/, Ref loaded) { return loaded; }
};

using CollectorFactory = std::function<std::unique_ptr<Collector>(const CollectorContext&)>;

// A heap's current collector. It is replaced, in a pause, whenever the immune space grows.
class ActiveCollector {
 public:
  ActiveCollector(const CollectorContext& context, CollectorFactory factory)
      : context_(context), factory_(std::move(factory)), collector_(factory_(context)) {}

  Collector& operator*() const { return *collector_; }
  Collector* operator->() const { return collector_.get(); }
  // That of the factory's collector, for which the mutators were compiled.
  Barrier barrier() const { return barrier_; }

  void Replace(std::unique_ptr<Collector> collector) { collector_ = std::move(collector); }
  // Replaces the collector with a new one from the factory.
  void Recreate() { Replace(factory_(context_)); }

 private:
  const CollectorContext& context_;
  const CollectorFactory factory_;
  std::unique_ptr<Collector> collector_;
  const Barrier barrier_ = collector_->barrier();
};

}  // namespace lifeline

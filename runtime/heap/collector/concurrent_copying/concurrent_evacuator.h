#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_stack.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/heap/collector/concurrent_copying/region_space.h"
#include "runtime/heap/collector/copying.h"
#include "runtime/heap/collector/evacuation_stats.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// Traces and copies objects while mutators run, under a Baker-style read barrier. After the flip, a
// mutator refers only to objects that are gray or black; every reference in a black object is up to
// date. A reference loaded from a gray object passes through ReadBarrier, which copies or grays the
// referent first. Only the collector thread writes mark bits, so mutators queue the objects that
// they gray.
class ConcurrentEvacuator final : private WeakProcessingVisitor {
 public:
  ConcurrentEvacuator(const CollectorContext& context, RegionSpace& regions,
                      EvacuationStats& evacuation_stats);

  // Called before and in the flip pause. Marked objects count as black, so this adds the slots in
  // `extents` by which they refer to unmarked objects to the remembered set, and grays their
  // holders.
  void AddToRememberedSet(std::span<const Extent> extents);
  // In the flip pause, after RegionSpace::Flip: updates the roots and enables the read barrier.
  void FlipRoots();
  // Traces until no object is gray. Access to the weak table is blocked on return.
  void Trace();
  void ProcessReferences();
  void Trim();

  Ref ReadBarrier(Ref loaded);

 private:
  // An object that a mutator has grayed, and its previous address (the same if it was not copied).
  struct GrayObject {
    Offset from;
    Offset object;
  };
  using Queue = PrefetchQueue<Edge>;

  Ref FindSurvivor(Ref object) override;
  Ref KeepAlive(Ref object) override;
  void Drain() override;

  uint32_t GetSize(Offset object) const;
  LockWord LoadLockWord(Offset object) const {
    return LockWord(LockWord::GetAtomic(base_ + object));
  }
  bool TryGray(Offset object) const;
  void Blacken(Offset object) const;
  uint64_t& GetStartBits(Offset object) const;
  template <bool kOnMutator = false>
  bool IsProcessed(Offset object) const;
  Offset Copy(RegionSpace::Copier copier, Tlab& buffer, Offset object, uint32_t bytes, bool gray);
  Offset Visit(Offset object);
  void Mark(Offset from, Offset object, uint32_t bytes);
  void FollowEdge(Edge edge);
  void EnqueueEdge(Queue& queue, Edge edge);
  void EnqueueSlot(Queue& queue, Offset slot);
  void ScanRememberedSet();
  // Marks and pushes the objects that mutators have grayed. Returns whether there were any.
  bool DrainMutatorGrayQueue();
  Offset GrayOnMutator(Offset object);

  const CollectorContext context_;
  HeapSpaces& spaces_ = context_.spaces;
  std::byte* const base_;
  RegionSpace& regions_;
  EvacuationStats& evacuation_stats_;

  // Only the collector thread uses these.
  MarkStack stack_;  // Holds gray objects.
  Tlab buffer_;
  uint64_t marked_bytes_ = 0;
  std::vector<Offset> remembered_slots_;
  std::vector<Offset> remembered_holders_;
  std::vector<Extent> immovable_at_flip_;

  // Mutators share these. They read `tracing_` and write the others often, so each group has its
  // own cache line.
  alignas(64) std::atomic<bool> tracing_ = false;
  alignas(64) os::Mutex mutex_;
  Tlab mutators_buffer_;  // Guarded by `mutex_` while `tracing_` is set.
  std::vector<GrayObject> mutator_gray_queue_ GUARDED_BY(mutex_);
};

}  // namespace lifeline

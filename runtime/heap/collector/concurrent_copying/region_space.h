#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/fast_path.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// Divides the moving space into 256 KiB regions. Only a large object crosses a region boundary, and
// it has its regions to itself. A region's pages count against the heap limit as they are
// allocated. The refill functions are thread-safe; only the collector thread calls the others.
class RegionSpace {
 public:
  static constexpr uint32_t kRegionShift = 18;
  static constexpr uint32_t kRegionBytes = 1U << kRegionShift;

  // How a collection treats the objects of a region. Memory outside the regions is kInPlace.
  enum class State : uint8_t {
    kInPlace,  // An object is live if it is marked.
    kNew,      // The region was allocated since the last flip.
    kFrom,     // From-space: an object is live if it has been copied.
  };
  // Who copies an object. Each has its own allocation region in the to-space.
  enum class Copier : uint8_t { kCollector, kMutators };

  explicit RegionSpace(HeapSpaces& spaces);

  // Relaxed order suffices: a region's state is set before any reference into it is published.
  State GetState(Offset object) const {
    return states_[object >> kRegionShift].load(std::memory_order_relaxed);
  }

  // Refills a mutator's `tlab` so that `bytes` fit. Returns the bytes allocated, or 0 on failure.
  uint32_t Refill(Tlab& tlab, uint32_t bytes);
  // Refills `buffer` from the copy reserve, without zeroing. Flip has ensured that this succeeds.
  void RefillForCopies(Copier copier, Tlab& buffer, uint32_t bytes);
  // Retires a `buffer` that RefillForCopies filled, and frees its unused pages.
  void RetireCopyBuffer(Copier copier, Tlab& buffer);

  // Adds the old regions that are under 75% live by their mark bits, or `all` old regions, to the
  // relocation set.
  void SelectRelocationSet(bool all);
  // Clears the mark bits of the relocation set and of the new regions.
  void ClearRelocationSetMarks();
  // In the flip pause: makes the new regions and the relocation set the from-space. It excludes
  // large-object regions, regions that hold one of the `pinned` objects, and regions for whose
  // copies too few free regions remain.
  void Flip(std::span<const Offset> pinned);
  // Frees the from-space, and the old regions in which nothing is marked.
  void ReclaimMemory();

 private:
  static constexpr size_t kMaxMutatorRegions = 16;

  struct Region {
    // The size of its allocated pages. All of a large object counts in its first region.
    uint32_t bytes = 0;
    // The total size of its objects that are larger than a TLAB.
    uint32_t oversized_bytes = 0;
    bool is_large() const { return bytes > kRegionBytes; }
  };
  // The unallocated pages of a region that is being filled.
  using AllocationRegion = Extent;

  Extent GetUsedPages(uint32_t index) const {
    return {index << kRegionShift, (index << kRegionShift) + regions_[index].bytes};
  }
  void SetState(uint32_t index, State state) {
    states_[index].store(state, std::memory_order_relaxed);
  }
  // Returns the allocation region that continues `tlab`, or else the next in round-robin order.
  AllocationRegion& SelectMutatorRegion(const Tlab& tlab) REQUIRES(mutex_);
  AllocationRegion& GetCopyRegion(Copier copier) REQUIRES(mutex_) {
    return copy_regions_[static_cast<size_t>(copier)];
  }
  // Returns the index of the first of `count` consecutive free regions, or 0 if there is none.
  uint32_t FindFreeRegions(uint32_t count, PagePool::Budget budget) const REQUIRES(mutex_);
  void ClaimRegions(uint32_t index, uint32_t count, PagePool::Budget budget) REQUIRES(mutex_);
  // Gives `tlab` the next pages of `allocation_region`, or of a free region if `bytes` do not fit.
  PagePool::Run ExtendBuffer(AllocationRegion& allocation_region, Tlab& tlab, uint32_t bytes,
                             PagePool::Budget budget) REQUIRES(mutex_);
  PagePool::Run AllocateLargeObject(Tlab& tlab, uint32_t bytes) REQUIRES(mutex_);
  std::vector<uint32_t> FindRegularRegions(State state) EXCLUDES(mutex_);
  void RetireCopyRegionsAt(uint32_t index) REQUIRES(mutex_);
  void ReleaseRegion(uint32_t index) REQUIRES(mutex_);

  HeapSpaces& spaces_;
  const uint32_t begin_index_;
  const uint32_t end_index_;
  std::vector<std::atomic<State>> states_;
  std::vector<uint32_t> relocation_set_;

  os::Mutex mutex_;
  // Written with `mutex_` held. No mutator changes an old region before the flip, so
  // SelectRelocationSet reads those without it.
  std::vector<Region> regions_;
  Bitset in_use_ GUARDED_BY(mutex_);
  uint32_t free_count_ GUARDED_BY(mutex_);
  // The number of free regions that only the copies of the current collection may use.
  uint32_t reserved_count_ GUARDED_BY(mutex_) = 0;
  // Each thread keeps to one of these, so that its TLAB grows in place. Threads share them if there
  // are too few.
  std::vector<AllocationRegion> mutator_regions_ GUARDED_BY(mutex_);
  size_t next_mutator_region_ GUARDED_BY(mutex_) = 0;
  std::array<AllocationRegion, 2> copy_regions_ GUARDED_BY(mutex_);
};

}  // namespace lifeline

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/space/allocation_log.h"
#include "runtime/heap/space/hole_list.h"
#include "runtime/heap/space/page_allocator.h"
#include "runtime/heap/space/page_demand.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Overwrites dead memory, so that a stale reference to it fails verification.
inline void Poison(os::Bytes dead) { std::ranges::fill(dead, std::byte{0xdb}); }

// A range of the heap reservation that allocates zeroed memory: runs of free pages, and the holes
// that dead objects left on used pages. The allocation functions are thread-safe. The functions
// from BeginBlackAllocation on are for the collector's thread.
//
// An epoch is the period between two calls of BeginBlackAllocation.
class Space {
 public:
  Space(Extent range, const HeapReservation& reservation, PagePool& pool, MarkBitmap& marks);

  // These three need no lock: the range changes only in a pause, and the other values are atomic.
  Extent range() const NO_THREAD_SAFETY_ANALYSIS { return page_allocator_.range(); }
  // The range up to the highest page that has been used since the last ResetAfterCompaction.
  Extent used_range() const NO_THREAD_SAFETY_ANALYSIS { return page_allocator_.used_range(); }
  uint64_t hole_bytes() const NO_THREAD_SAFETY_ANALYSIS { return hole_list_.available_bytes(); }

  // Allocates `min_bytes` to `max_bytes` of whole pages. Returns an empty extent if the heap limit
  // is reached or the range has no such run.
  Extent AllocatePages(uint32_t min_bytes, uint32_t max_bytes) EXCLUDES(mutex_);
  // Replaces the contents of `holes` with about `bytes` of holes. Returns their total size.
  uint32_t AllocateHoles(uint32_t bytes, std::vector<Extent>& holes) EXCLUDES(mutex_);
  // Allocates one hole of at least `min_bytes`, or returns an empty extent. Smaller holes stay
  // available.
  Extent AllocateSingleHole(uint32_t min_bytes) EXCLUDES(mutex_);
  // Allocates to-space pages for the collector: resident, but neither zeroed nor logged as black.
  Extent AllocateCopyPages(uint32_t min_bytes, uint32_t max_bytes,
                           PagePool::Budget budget = PagePool::Budget::kLimit) EXCLUDES(mutex_);
  // Allocates exactly `pages`, or nothing, for a collector that lays out the space itself.
  PagePool::Run AllocatePagesAt(Extent pages, PagePool::Budget budget) EXCLUDES(mutex_);

  // PageDemand documents these.
  bool HasPageReserve() const { return page_demand_.HasReserve(); }
  bool IsPageReserveReached() const {
    return page_demand_.IsReserveReached(pool_.used_bytes(), pool_.limit());
  }
  uint64_t GetAllocatableBytes(uint64_t free_page_bytes) const {
    return page_demand_.GetAllocatableBytes(hole_bytes(), free_page_bytes);
  }
  void PredictPageDemand(double page_fraction, uint64_t reserve_bytes) {
    page_demand_.SetPrediction(page_fraction, reserve_bytes);
  }
  void DropHoles(uint32_t bytes) { page_demand_.RecordDroppedHoles(bytes); }
  double overflow_allocation_ratio() const { return page_demand_.overflow_allocation_ratio(); }

  // Begins an epoch, in the remark pause. The pages that are in use become the condemned pages,
  // which this collection may reclaim, and later allocations are black. With `above_live_pages`,
  // new pages lie above all condemned pages, which sliding compaction is about to overwrite.
  //
  // About `carried_bytes` of holes stay available until PublishHoles, and their pages are neither
  // freed nor moved. Without them, small objects would meanwhile consume the free pages that
  // larger objects need.
  void BeginBlackAllocation(bool above_live_pages, uint64_t carried_bytes = 0) EXCLUDES(mutex_);
  // Returns the memory that was allocated in this epoch since the previous call, sorted and
  // disjoint.
  std::vector<Extent> TakeBlackExtents() EXCLUDES(mutex_);
  // The pages on which mutators allocated in the previous epoch. This needs no lock, because only
  // BeginBlackAllocation changes them.
  std::span<const Extent> young_extents() const NO_THREAD_SAFETY_ANALYSIS {
    return allocation_log_.young_extents();
  }
  // Returns the live bytes and the age of each condemned page. Marking must be complete.
  PageLiveness ComputePageLiveness() const;

  // Frees the condemned pages that have no live bytes, and marks the others as mature. Lifts the
  // restriction of `above_live_pages`.
  void FreeDeadPages(const PageLiveness& liveness) EXCLUDES(mutex_);
  void FreePages(std::span<const Extent> pages);
  void MarkMature(Extent pages) { SetMature(pages, true); }
  // Sweeps `pages`, which are sorted and disjoint, and makes each run of at least `min_hole_bytes`
  // dead bytes available for allocation. Holes are published in batches while the sweep runs. Call
  // it at most once per epoch.
  void PublishHoles(std::span<const Extent> pages, uint32_t min_hole_bytes, bool poison)
      EXCLUDES(mutex_);
  // Records, in the flip pause of a sliding compaction, that all pages were moved away and that
  // the objects will be placed in [range().begin, end).
  void ResetAfterCompaction(Offset end) EXCLUDES(mutex_);

  // These two take no lock, and require that all mutators are suspended.
  // Permanently removes the pages below `begin` from the space, and begins an epoch.
  void RaiseBegin(Offset begin) NO_THREAD_SAFETY_ANALYSIS;
  // Releases the unused capacity of the space's metadata.
  void Trim() NO_THREAD_SAFETY_ANALYSIS;

 private:
  uint32_t GetPageIndex(Offset offset) const { return offset / reservation_.page_bytes(); }
  void SetMature(Extent pages, bool mature);
  void RecordHoleAllocation(const HoleList::Batch& batch) REQUIRES(mutex_);
  std::vector<Extent> WithdrawHoles() EXCLUDES(mutex_);

  const HeapReservation& reservation_;
  PagePool& pool_;
  MarkBitmap& marks_;

  // Only the collector's thread uses these.
  std::vector<Extent> condemned_runs_;
  std::vector<Extent> carried_holes_;
  Bitset mature_pages_;

  os::Mutex mutex_;  // Acquired before the pool's mutex.
  PageAllocator page_allocator_ GUARDED_BY(mutex_);
  HoleList hole_list_ GUARDED_BY(mutex_);
  AllocationLog allocation_log_ GUARDED_BY(mutex_);
  PageDemand page_demand_;  // `mutex_` serializes the calls that are not thread-safe.
};

}  // namespace lifeline

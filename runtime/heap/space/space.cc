#include "runtime/heap/space/space.h"

#include <cstring>

#include "lifeline/round_up.h"
#include "runtime/os/check.h"
#include "runtime/os/pages.h"

namespace lifeline {

Space::Space(Extent range, const HeapReservation& reservation, PagePool& pool, MarkBitmap& marks)
    : reservation_(reservation),
      pool_(pool),
      marks_(marks),
      mature_pages_(GetPageIndex(range.end)),
      page_allocator_(range, pool),
      allocation_log_(reservation.page_bytes()) {
  DCHECK(range.IsAligned(reservation.page_bytes()));
}

Extent Space::AllocatePages(uint32_t min_bytes, uint32_t max_bytes) {
  os::MutexLock lock(mutex_);
  const PagePool::Run run =
      page_allocator_.AllocateRun(min_bytes, max_bytes, PagePool::Budget::kLimit);
  if (run.pages.empty()) return {};
  allocation_log_.RecordPages(run.pages);
  if (hole_bytes() != 0) page_demand_.RecordOverflowAllocation(run.pages.size());
  lock.unlock();
  pool_.ZeroPages(run);
  return run.pages;
}

PagePool::Run Space::AllocatePagesAt(Extent pages, PagePool::Budget budget) {
  const os::MutexLock lock(mutex_);
  return page_allocator_.AllocateRunAt(pages, budget);
}

Extent Space::AllocateCopyPages(uint32_t min_bytes, uint32_t max_bytes, PagePool::Budget budget) {
  os::MutexLock lock(mutex_);
  const PagePool::Run run = page_allocator_.AllocateRun(min_bytes, max_bytes, budget);
  lock.unlock();
  if (run.has_absent) os::PopulatePages(reservation_.GetBytes(run.pages));
  return run.pages;
}

void Space::RecordHoleAllocation(const HoleList::Batch& batch) {
  allocation_log_.RecordHoles(batch.holes);
  page_demand_.RecordHoleAllocation(batch.bytes);
}

uint32_t Space::AllocateHoles(uint32_t bytes, std::vector<Extent>& holes) {
  holes.clear();
  if (hole_bytes() == 0) return 0;
  os::MutexLock lock(mutex_);
  const HoleList::Batch batch = hole_list_.AllocateBatch(bytes);
  RecordHoleAllocation(batch);
  holes.assign(batch.holes.begin(), batch.holes.end());
  lock.unlock();
  constexpr size_t kPrefetchDistance = 16;
  for (size_t i = 0; i < holes.size(); ++i) {
    if (i + kPrefetchDistance < holes.size()) {
      __builtin_prefetch(reservation_.base() + holes[i + kPrefetchDistance].begin, 1);
      __builtin_prefetch(reservation_.base() + holes[i + kPrefetchDistance].end - 1, 1);
    }
    std::memset(reservation_.base() + holes[i].begin, 0, holes[i].size());
  }
  return batch.bytes;
}

Extent Space::AllocateSingleHole(uint32_t min_bytes) {
  os::MutexLock lock(mutex_);
  const HoleList::Batch batch = hole_list_.AllocateNextFit(min_bytes);
  if (batch.holes.empty()) return {};
  RecordHoleAllocation(batch);
  const Extent hole = batch.holes.front();
  lock.unlock();
  std::memset(reservation_.base() + hole.begin, 0, hole.size());
  return hole;
}

void Space::BeginBlackAllocation(bool above_live_pages, uint64_t carried_bytes) {
  const os::MutexLock lock(mutex_);
  condemned_runs_ = pool_.FindUsedRuns(used_range());
  page_allocator_.SetSearchBegin(
      above_live_pages && !condemned_runs_.empty() ? condemned_runs_.back().end : range().begin);
  page_demand_.BeginEpoch();
  const std::span<const Extent> carried_holes = hole_list_.BeginEpoch(carried_bytes);
  carried_holes_.assign(carried_holes.begin(), carried_holes.end());
  allocation_log_.BeginEpoch();
}

std::vector<Extent> Space::TakeBlackExtents() {
  os::MutexLock lock(mutex_);
  std::vector<Extent> black_extents = allocation_log_.TakeBlackPages();
  const std::span<const Extent> black_holes = hole_list_.TakeBlackHoles();
  black_extents.insert(black_extents.end(), black_holes.begin(), black_holes.end());
  lock.unlock();
  NormalizeExtents(black_extents);
  return black_extents;
}

PageLiveness Space::ComputePageLiveness() const {
  const Offset begin = range().begin;
  PageLiveness liveness;
  liveness.extent = {begin, condemned_runs_.empty() ? begin : condemned_runs_.back().end};
  liveness.page_bytes = reservation_.page_bytes();
  liveness.pages.resize(liveness.GetPageIndex(liveness.extent.end), {0, PageAge::kUnused});
  const uint32_t first_page = GetPageIndex(begin);
  for (const Extent run : condemned_runs_) {
    const size_t end_index = liveness.GetPageIndex(run.end);
    for (size_t i = liveness.GetPageIndex(run.begin); i < end_index; ++i) {
      const uint32_t live_bytes = marks_.CountLiveBytes(liveness.GetPageExtent(i));
      const bool mature = mature_pages_.Test(first_page + i);
      liveness.pages[i] = {live_bytes, mature ? PageAge::kMature : PageAge::kYoung};
      liveness.live_bytes += live_bytes;
      liveness.mature_bytes += mature ? live_bytes : 0;
    }
  }
  for (const Extent hole : carried_holes_) {
    DCHECK(liveness.extent.Contains(hole));
    for (size_t i = liveness.GetPageIndex(hole.begin); liveness.GetPageBegin(i) < hole.end; ++i) {
      liveness.pages[i].is_allocating = true;
    }
  }
  return liveness;
}

void Space::FreeDeadPages(const PageLiveness& liveness) {
  for (const Extent run : condemned_runs_) MarkMature(run);
  FreePages(liveness.FindRuns([&](size_t i) {
    const PageLiveness::Page& page = liveness.pages[i];
    return page.age != PageAge::kUnused && page.live_bytes == 0 && !page.is_allocating;
  }));
  const os::MutexLock lock(mutex_);
  page_allocator_.SetSearchBegin(range().begin);
}

void Space::FreePages(std::span<const Extent> pages) {
  for (const Extent run : pages) SetMature(run, false);
  pool_.FreePages(pages);
}

void Space::SetMature(Extent pages, bool mature) {
  DCHECK(pages.IsAligned(reservation_.page_bytes()));
  DCHECK(range().Contains(pages));
  mature_pages_.Fill(GetPageIndex(pages.begin), GetPageIndex(pages.end), mature);
}

// Drops the available holes, and returns the pages on which mutators have allocated in this epoch.
// One critical section covers both, so that no hole is allocated on a page that will be swept.
std::vector<Extent> Space::WithdrawHoles() {
  const os::MutexLock lock(mutex_);
  hole_list_.WithdrawAvailableHoles();
  return allocation_log_.GetWrittenPages();
}

void Space::PublishHoles(std::span<const Extent> pages, uint32_t min_hole_bytes, bool poison) {
  constexpr uint32_t kChunkBytes = 64 * 1024;
  constexpr size_t kMinBatchSize = 256;
  std::vector<Extent> holes;
  const auto publish_batch = [&] {
    const os::MutexLock lock(mutex_);
    hole_list_.AddHoles(holes);
    holes.clear();
  };
  // Black objects are unmarked, so the pages that hold them are not swept.
  for (const Extent run : SubtractExtents(pages, WithdrawHoles())) {
    if (poison) {
      marks_.ForEachRunWithLiveness(false, run,
                                    [this](Extent hole) { Poison(reservation_.GetBytes(hole)); });
    }
    for (Offset begin = run.begin; begin < run.end;) {
      const Offset end = begin + std::min(kChunkBytes, run.end - begin);
      marks_.FindHoles({begin, end}, min_hole_bytes, holes);
      if (holes.size() >= kMinBatchSize) publish_batch();
      begin = end;
    }
  }
  publish_batch();
}

void Space::ResetAfterCompaction(Offset end) {
  const Extent used_pages = {range().begin, RoundUp(end, reservation_.page_bytes())};
  SetMature(used_range(), false);
  MarkMature(used_pages);
  const os::MutexLock lock(mutex_);
  page_allocator_.ResetAfterCompaction(used_pages.end);
  // The black objects slide too, so any of these pages may hold one.
  allocation_log_.ReplaceWrittenPages(used_pages);
}

void Space::RaiseBegin(Offset begin) {
  DCHECK(begin % reservation_.page_bytes() == 0);
  page_allocator_.RaiseBegin(begin);
  BeginBlackAllocation(false);
}

void Space::Trim() {
  hole_list_.Trim();
  condemned_runs_.shrink_to_fit();
}

}  // namespace lifeline

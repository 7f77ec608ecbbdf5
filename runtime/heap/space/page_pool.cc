#include "runtime/heap/space/page_pool.h"

#include <cstring>

#include "lifeline/byte_size.h"
#include "lifeline/round_up.h"
#include "runtime/os/check.h"
#include "runtime/os/pages.h"

namespace lifeline {
namespace {

// Pages are released down to this far below the resident cap. That avoids most madvise calls, each
// of which flushes the TLB.
constexpr uint64_t kReleaseHeadroomBytes = 256 * kKiB;

}  // namespace

PagePool::PagePool(const HeapReservation& reservation, os::PageMover& mover, uint64_t limit)
    : reservation_(reservation),
      mover_(mover),
      page_shift_(std::countr_zero(reservation.page_bytes())),
      limit_(limit),
      used_pages_(GetPageIndex(reservation.size())),
      resident_pages_(GetPageIndex(reservation.size())),
      resident_cap_(limit) {}

Extent PagePool::FindFreeRun(Search& search, bool spare_only, uint32_t min_pages,
                             uint32_t max_pages) const {
  if (search.version != version_) search = {search.range, {}, version_};
  const uint64_t absent_mask = spare_only ? 0 : ~uint64_t{0};
  // `mutex_` is held, but the analysis does not follow it into the lambdas of this file.
  const auto get_usable_bits = [&](uint32_t i) NO_THREAD_SAFETY_ANALYSIS {
    return ~used_pages_.word(i) & (resident_pages_.word(i) | absent_mask);
  };
  const auto get_unusable_bits = [&](uint32_t i) { return ~get_usable_bits(i); };

  auto& cached_starts = search.min_start_page[spare_only ? 1 : 0];
  uint32_t& min_start_page = cached_starts[std::min<size_t>(min_pages, cached_starts.size()) - 1];
  const uint32_t range_end_page = GetPageIndex(search.range.end);
  uint32_t first_page = 0;
  uint32_t end_page = std::max(min_start_page, GetPageIndex(search.range.begin));
  do {
    first_page = FindBit(end_page, range_end_page, get_usable_bits);
    end_page =
        FindBit(first_page, std::min(first_page + max_pages, range_end_page), get_unusable_bits);
  } while (first_page < range_end_page && end_page - first_page < min_pages);
  if (min_pages <= cached_starts.size()) min_start_page = first_page;
  return GetPageExtent(first_page, end_page);
}

PagePool::Run PagePool::AllocatePages(Search& search, uint32_t min_bytes, uint32_t max_bytes,
                                      Budget budget) {
  DCHECK(min_bytes != 0);
  DCHECK(search.range.IsAligned(reservation_.page_bytes()));
  const os::MutexLock lock(mutex_);
  const uint32_t min_pages = GetPageIndex(RoundUp(min_bytes, reservation_.page_bytes()));
  const uint64_t limit = budget == Budget::kLimit ? uint64_t{limit_} : UINT32_MAX;
  const uint32_t available_pages = (limit - std::min(used_bytes(), limit)) >> page_shift_;
  if (min_pages > available_pages) return {};
  const uint32_t max_pages = std::clamp(GetPageIndex(max_bytes), min_pages, available_pages);

  Extent pages =
      resident_bytes_ > used_bytes_ ? FindFreeRun(search, true, min_pages, max_pages) : Extent{};
  if (pages.empty()) pages = FindFreeRun(search, false, min_pages, max_pages);
  if (pages.empty()) return {};
  const uint32_t spare_page_count =
      resident_pages_.Count(GetPageIndex(pages.begin), GetPageIndex(pages.end));
  SetPageStates(pages, true, true);
  if (budget == Budget::kReserve) reserve_bytes_ += pages.size();
  const uint64_t cap = resident_cap_ + std::max<uint64_t>(reserve_bytes_, last_reserve_bytes_);
  if (resident_bytes_ > std::max<uint64_t>(cap, used_bytes_)) {
    ReleaseFreePagesLocked(cap - std::min(cap, kReleaseHeadroomBytes));
  }
  return {pages, spare_page_count != 0, spare_page_count != GetPageIndex(pages.size())};
}

void PagePool::CommitCopyReserve() {
  const os::MutexLock lock(mutex_);
  last_reserve_bytes_ = reserve_bytes_.exchange(0);
}

void PagePool::ZeroPages(const Run& run) {
  const os::Bytes bytes = reservation_.GetBytes(run.pages);
  // Populating fails while the range is registered with the userfaultfd for a relocation, and
  // before Linux 5.14.
  const bool populated = !run.has_absent || os::PopulatePages(bytes);
  if (!populated) mover_.ZeroPages(bytes);
  // No used page may stay absent: a SIGBUS handler that copied from it would itself fault, and the
  // kernel would kill the process.
  if (run.has_spare || !populated) std::memset(bytes.data(), 0, bytes.size());
}

void PagePool::SetPageStates(Extent pages, bool used, bool resident) {
  DCHECK(pages.IsAligned(reservation_.page_bytes()));
  DCHECK(resident || !used);
  const uint32_t first_page = GetPageIndex(pages.begin);
  const uint32_t end_page = GetPageIndex(pages.end);
  const auto update_bits = [&](Bitset& bits, bool value) {
    const uint64_t bytes_before = uint64_t{bits.Count(first_page, end_page)} << page_shift_;
    bits.Fill(first_page, end_page, value);
    return (value ? pages.size() : 0) - bytes_before;
  };
  used_bytes_ += update_bits(used_pages_, used);
  resident_bytes_ += update_bits(resident_pages_, resident);
}

void PagePool::FreePages(std::span<const Extent> extents) {
  const os::MutexLock lock(mutex_);
  for (const Extent pages : extents) {
    DCHECK(used_pages_.Count(GetPageIndex(pages.begin), GetPageIndex(pages.end)) ==
           GetPageIndex(pages.size()));
    SetPageStates(pages, false, true);
  }
  ++version_;
}

void PagePool::ResetPageStates(Extent space, Extent used) {
  const os::MutexLock lock(mutex_);
  SetPageStates(space, false, false);
  SetPageStates(used, true, true);
  ++version_;
}

void PagePool::ReleaseFreePages(uint64_t bytes) {
  const os::MutexLock lock(mutex_);
  ReleaseFreePagesLocked(bytes);
}

void PagePool::ReleaseFreePagesLocked(uint64_t bytes) {
  if (resident_bytes_ <= std::max<uint64_t>(bytes, used_bytes_)) return;
  std::vector<Extent> spare_runs;
  ForEachRun(
      0, GetPageIndex(reservation_.size()),
      [&](uint32_t i)
          NO_THREAD_SAFETY_ANALYSIS { return resident_pages_.word(i) & ~used_pages_.word(i); },
      [&](uint32_t first_page, uint32_t end_page) {
        spare_runs.push_back(GetPageExtent(first_page, end_page));
      });
  for (; !spare_runs.empty() && resident_bytes_ > bytes; spare_runs.pop_back()) {
    Extent pages = spare_runs.back();
    const uint64_t excess_bytes = RoundUp(resident_bytes_ - bytes, reservation_.page_bytes());
    if (pages.size() > excess_bytes) pages.begin = pages.end - excess_bytes;
    os::ReleasePages(reservation_.GetBytes(pages));
    SetPageStates(pages, false, false);
  }
}

std::vector<Extent> PagePool::FindUsedRuns(Extent range) const {
  const os::MutexLock lock(mutex_);
  std::vector<Extent> runs;
  ForEachRun(
      GetPageIndex(range.begin), GetPageIndex(range.end),
      [&](uint32_t i) NO_THREAD_SAFETY_ANALYSIS { return used_pages_.word(i); },
      [&](uint32_t first_page, uint32_t end_page) {
        runs.push_back(GetPageExtent(first_page, end_page));
      });
  return runs;
}

Bitset PagePool::CopyUsedPages() const {
  const os::MutexLock lock(mutex_);
  return used_pages_;
}

}  // namespace lifeline

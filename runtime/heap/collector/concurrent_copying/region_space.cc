#include "runtime/heap/collector/concurrent_copying/region_space.h"

#include <algorithm>
#include <utility>

#include "lifeline/round_up.h"
#include "runtime/heap/space/tlab_allocator.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {
namespace {

using Budget = PagePool::Budget;

constexpr uint32_t kRefillBytes = TlabAllocator::kTlabBytes;
constexpr uint32_t kEvacuationThresholdBytes = RegionSpace::kRegionBytes / 100 * 75;
// Mutators fill at most the number of regions divided by this at the same time.
constexpr uint32_t kMutatorRegionDivisor = 8;

uint32_t CountRegionsFor(uint64_t bytes) {
  return RoundUp(bytes, RegionSpace::kRegionBytes) >> RegionSpace::kRegionShift;
}

}  // namespace

RegionSpace::RegionSpace(HeapSpaces& spaces)
    : spaces_(spaces),
      begin_index_(CountRegionsFor(spaces.moving.range().begin)),
      end_index_(spaces.moving.range().end >> kRegionShift),
      states_(CountRegionsFor(spaces.reservation.size())),
      regions_(end_index_),
      in_use_(end_index_),
      free_count_(end_index_ - begin_index_),
      mutator_regions_(
          std::clamp<size_t>(free_count_ / kMutatorRegionDivisor, 1, kMaxMutatorRegions)) {}

RegionSpace::AllocationRegion& RegionSpace::SelectMutatorRegion(const Tlab& tlab) {
  const auto adjacent = std::ranges::find(mutator_regions_, tlab.end, &AllocationRegion::begin);
  return tlab.end != 0 && adjacent != mutator_regions_.end()
             ? *adjacent
             : mutator_regions_[next_mutator_region_++ % mutator_regions_.size()];
}

uint32_t RegionSpace::FindFreeRegions(uint32_t count, Budget budget) const {
  if (budget == Budget::kLimit && free_count_ < reserved_count_ + count) return 0;
  // The caller holds `mutex_`, but the analysis does not follow it into a lambda.
  const auto used = [this](uint32_t i) NO_THREAD_SAFETY_ANALYSIS { return in_use_.word(i); };
  const auto free = [this](uint32_t i) NO_THREAD_SAFETY_ANALYSIS { return ~in_use_.word(i); };
  for (uint32_t first = FindBit(begin_index_, end_index_, free); first + count <= end_index_;) {
    const uint32_t free_end = FindBit(first, first + count, used);
    if (free_end == first + count) return first;
    first = FindBit(free_end, end_index_, free);
  }
  return 0;
}

void RegionSpace::ClaimRegions(uint32_t index, uint32_t count, Budget budget) {
  DCHECK(count <= free_count_ && !in_use_.Test(index));
  in_use_.Fill(index, index + count, true);
  free_count_ -= count;
  if (budget == Budget::kReserve) reserved_count_ -= count;
  SetState(index, budget == Budget::kReserve ? State::kInPlace : State::kNew);
}

PagePool::Run RegionSpace::ExtendBuffer(AllocationRegion& allocation_region, Tlab& tlab,
                                        uint32_t bytes, Budget budget) {
  DCHECK(bytes <= kRegionBytes);
  AllocationRegion next = allocation_region;
  Offset top = tlab.end == allocation_region.begin ? tlab.top : allocation_region.begin;
  const bool opens_region = bytes > allocation_region.end - top;
  if (opens_region) {
    top = FindFreeRegions(1, budget) << kRegionShift;
    if (top == 0) return {};
    next = {top, top + kRegionBytes};
  }
  const Offset min_end = RoundUp(top + bytes, spaces_.reservation.page_bytes());
  const Offset preferred_end = RoundUp(next.begin + kRefillBytes, spaces_.reservation.page_bytes());
  PagePool::Run run = spaces_.moving.AllocatePagesAt(
      {next.begin, std::clamp(preferred_end, min_end, next.end)}, budget);
  if (run.pages.empty()) run = spaces_.moving.AllocatePagesAt({next.begin, min_end}, budget);
  if (run.pages.empty()) return {};

  if (opens_region) ClaimRegions(top >> kRegionShift, 1, budget);
  Region& region = regions_[top >> kRegionShift];
  region.bytes += run.pages.size();
  region.oversized_bytes += bytes > kRefillBytes ? bytes : 0;
  tlab = {top, run.pages.end};
  allocation_region = {run.pages.end, next.end};
  return run;
}

PagePool::Run RegionSpace::AllocateLargeObject(Tlab& tlab, uint32_t bytes) {
  const uint32_t index = FindFreeRegions(CountRegionsFor(bytes), Budget::kLimit);
  if (index == 0) return {};
  const Offset object = index << kRegionShift;
  const PagePool::Run run = spaces_.moving.AllocatePagesAt(
      {object, RoundUp(object + bytes, spaces_.reservation.page_bytes())}, Budget::kLimit);
  if (run.pages.empty()) return {};
  ClaimRegions(index, CountRegionsFor(bytes), Budget::kLimit);
  regions_[index].bytes = run.pages.size();
  tlab = {object, object + bytes};
  return run;
}

uint32_t RegionSpace::Refill(Tlab& tlab, uint32_t bytes) {
  os::MutexLock lock(mutex_);
  const PagePool::Run run =
      bytes > kRegionBytes ? AllocateLargeObject(tlab, bytes)
                           : ExtendBuffer(SelectMutatorRegion(tlab), tlab, bytes, Budget::kLimit);
  lock.unlock();
  spaces_.pool.ZeroPages(run);
  return run.pages.size();
}

void RegionSpace::RefillForCopies(Copier copier, Tlab& buffer, uint32_t bytes) {
  os::MutexLock lock(mutex_);
  const PagePool::Run run = ExtendBuffer(GetCopyRegion(copier), buffer, bytes, Budget::kReserve);
  lock.unlock();
  DCHECK(!run.pages.empty());
  if (run.has_absent) os::PopulatePages(spaces_.reservation.GetBytes(run.pages));
}

void RegionSpace::RetireCopyBuffer(Copier copier, Tlab& buffer) {
  const Extent unused = {RoundUp(buffer.top, spaces_.reservation.page_bytes()), buffer.end};
  buffer = {};
  if (unused.empty()) return;
  const os::MutexLock lock(mutex_);
  spaces_.moving.FreePages({&unused, 1});
  regions_[unused.begin >> kRegionShift].bytes -= unused.size();
  GetCopyRegion(copier).begin = unused.begin;
  if (regions_[unused.begin >> kRegionShift].bytes == 0) {
    ReleaseRegion(unused.begin >> kRegionShift);
  }
}

std::vector<uint32_t> RegionSpace::FindRegularRegions(State state) {
  const os::MutexLock lock(mutex_);
  std::vector<uint32_t> found;
  for (uint32_t i = begin_index_; i < end_index_; ++i) {
    if (regions_[i].bytes != 0 && !regions_[i].is_large() && states_[i] == state) {
      found.push_back(i);
    }
  }
  return found;
}

void RegionSpace::SelectRelocationSet(bool all) {
  std::vector<std::pair<uint32_t, uint32_t>> by_live_bytes;
  for (const uint32_t index : FindRegularRegions(State::kInPlace)) {
    const uint32_t live = spaces_.marks.CountLiveBytes(GetUsedPages(index));
    if (all || live < kEvacuationThresholdBytes) by_live_bytes.emplace_back(live, index);
  }
  std::ranges::sort(by_live_bytes);
  for (const auto& [live, index] : by_live_bytes) relocation_set_.push_back(index);
}

void RegionSpace::ClearRelocationSetMarks() {
  for (const std::vector<uint32_t>& indices : {relocation_set_, FindRegularRegions(State::kNew)}) {
    for (const uint32_t i : indices) {
      spaces_.marks.Clear({i << kRegionShift, (i + 1) << kRegionShift});
    }
  }
}

void RegionSpace::Flip(std::span<const Offset> pinned) {
  std::vector<uint32_t> candidates = FindRegularRegions(State::kNew);
  candidates.insert(candidates.end(), relocation_set_.begin(), relocation_set_.end());
  relocation_set_.clear();
  const os::MutexLock lock(mutex_);
  for (uint32_t index = begin_index_; index < end_index_; ++index) {
    if (states_[index] == State::kNew) SetState(index, State::kInPlace);
  }
  std::ranges::fill(mutator_regions_, AllocationRegion{});
  Bitset has_pinned_object(end_index_);
  for (const Offset object : pinned) {
    has_pinned_object.Fill(object >> kRegionShift, (object >> kRegionShift) + 1, true);
  }

  // Reserve to-space for the worst case. A to-space region ends with unused space that is smaller
  // than the next object: at most an eighth of the region, or the size of an oversized object.
  uint64_t copy_bytes = 0;
  for (const uint32_t index : candidates) {
    const Region& region = regions_[index];
    const uint64_t new_copy_bytes =
        copy_bytes + region.bytes + region.bytes / 7 + 1 + region.oversized_bytes;
    const uint32_t required_count = CountRegionsFor(new_copy_bytes) + copy_regions_.size();
    if (has_pinned_object.Test(index) || required_count > free_count_) continue;
    copy_bytes = new_copy_bytes;
    reserved_count_ = required_count;
    SetState(index, State::kFrom);
    RetireCopyRegionsAt(index);
  }
}

void RegionSpace::RetireCopyRegionsAt(uint32_t index) {
  for (AllocationRegion& allocation_region : copy_regions_) {
    if (allocation_region.end == (index + 1) << kRegionShift) allocation_region = {};
  }
}

void RegionSpace::ReleaseRegion(uint32_t index) {
  DCHECK(in_use_.Test(index));
  const uint32_t count = std::max(1U, CountRegionsFor(std::exchange(regions_[index], {}).bytes));
  in_use_.Fill(index, index + count, false);
  free_count_ += count;
  SetState(index, State::kInPlace);
  RetireCopyRegionsAt(index);
}

void RegionSpace::ReclaimMemory() {
  const os::MutexLock lock(mutex_);
  std::vector<Extent> dead;
  for (uint32_t index = begin_index_; index < end_index_; ++index) {
    const Extent pages = GetUsedPages(index);
    if (pages.empty() || states_[index] == State::kNew) continue;
    if (states_[index] == State::kFrom || spaces_.marks.FindNextObject(pages) == pages.end) {
      AppendExtent(dead, pages);
      ReleaseRegion(index);
    } else {
      spaces_.moving.MarkMature(pages);
    }
  }
  reserved_count_ = 0;
  spaces_.pool.CommitCopyReserve();
  spaces_.moving.FreePages(dead);
}

}  // namespace lifeline

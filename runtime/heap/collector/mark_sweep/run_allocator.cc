#include "runtime/heap/collector/mark_sweep/run_allocator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "lifeline/class_layout.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/heap/space/space.h"
#include "runtime/heap/space/tlab_allocator.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

constexpr uint32_t kLocalBracketCount = kLargestRunObject / 8;
constexpr uint32_t kMaxRegularSlotBytes = 512;
constexpr uint32_t kRegularBracketCount =
    kLocalBracketCount + (kMaxRegularSlotBytes - kLargestRunObject) / 16;

// A refill takes at most the bytes refilled since the last collection divided by this.
constexpr uint32_t kRefillDivisor = 8;

constexpr uint32_t GetSlotBytes(uint32_t bracket) {
  if (bracket < kLocalBracketCount) return (bracket + 1) * 8;
  if (bracket < kRegularBracketCount) {
    return kLargestRunObject + (bracket + 1 - kLocalBracketCount) * 16;
  }
  return kMaxRegularSlotBytes << (bracket + 1 - kRegularBracketCount);
}

}  // namespace

RunAllocator::RunAllocator(HeapSpaces& spaces)
    : spaces_(spaces),
      page_bytes_(spaces.reservation.page_bytes()),
      page_brackets_(spaces.reservation.moving().end / page_bytes_,
                     "the table of each page's size bracket") {}

uint8_t RunAllocator::GetBracketIndex(uint32_t bytes) const {
  DCHECK(bytes != 0 && bytes % kObjectAlignment == 0);
  if (bytes <= kLargestRunObject) return bytes / 8 - 1;
  if (bytes <= kMaxRegularSlotBytes) {
    return kLocalBracketCount + (bytes - 1 - kLargestRunObject) / 16;
  }
  if (bytes > std::min(page_bytes_ / 2, GetSlotBytes(kBracketCount - 1))) return kWholePages;
  return kRegularBracketCount - 1 + std::bit_width((bytes - 1) / kMaxRegularSlotBytes);
}

Extent RunAllocator::GetSlotRange(Offset page, uint8_t bracket) const {
  DCHECK(page % page_bytes_ == 0 && bracket < kBracketCount);
  return {page, page + page_bytes_ - page_bytes_ % GetSlotBytes(bracket)};
}

void RunAllocator::SetPageBracket(Extent pages, uint8_t bracket) {
  DCHECK(pages.IsAligned(page_bytes_));
  std::fill_n(&page_brackets_[pages.begin / page_bytes_], pages.size() / page_bytes_, bracket);
}

Offset RunAllocator::TryAllocate(Thread& thread, uint32_t bytes) {
  MutatorState& state = thread.state();
  const uint8_t index = GetBracketIndex(bytes);
  if (index < kLocalBracketCount) return thread.free_list(index).Allocate(state.runs[index], bytes);
  if (index == kWholePages) return std::exchange(state.tlab, {}).top;
  Bracket& bracket = brackets_[index];
  const os::MutexLock lock(bracket.mutex);
  return bracket.shared_free_list.Allocate(bracket.shared_buffer, GetSlotBytes(index));
}

uint32_t RunAllocator::Refill(Thread& thread, uint32_t bytes) {
  const uint8_t index = GetBracketIndex(bytes);
  if (index == kWholePages) {
    const Extent pages = spaces_.moving.AllocatePages(bytes, bytes);
    SetPageBracket(pages, kWholePages);
    thread.state().tlab = {pages.begin, pages.end};
    return pages.size();
  }
  Bracket& bracket = brackets_[index];
  os::MutexLock lock(bracket.mutex);
  SizeClassFreeList& free_list =
      index < kLocalBracketCount ? thread.free_list(index) : bracket.shared_free_list;
  // A heavily used bracket takes several runs at once, and a rarely used one takes only a page.
  const uint32_t requested_bytes = std::max(
      page_bytes_, std::min(free_list.refilled_bytes / kRefillDivisor, TlabAllocator::kTlabBytes));
  const size_t first = free_list.cell_runs.size();
  uint32_t taken_bytes = TakeFreeSlots(bracket, requested_bytes, free_list.cell_runs);
  if (index < kLocalBracketCount) lock.unlock();
  for (const Extent slots : std::span(free_list.cell_runs).subspan(first)) {
    std::memset(spaces_.reservation.At<std::byte>(slots.begin), 0, slots.size());
  }
  if (taken_bytes == 0) taken_bytes = AllocateRuns(index, requested_bytes, free_list.cell_runs);
  std::reverse(free_list.cell_runs.begin() + first, free_list.cell_runs.end());
  free_list.refilled_bytes += taken_bytes;
  return taken_bytes;
}

uint32_t RunAllocator::TakeFreeSlots(Bracket& bracket, uint32_t requested_bytes,
                                     std::vector<Extent>& out) {
  uint32_t taken_bytes = 0;
  while (bracket.next_index < bracket.free_slots.size() && taken_bytes < requested_bytes) {
    const Extent slots = out.emplace_back(bracket.free_slots[bracket.next_index++]);
    __builtin_prefetch(spaces_.reservation.At<std::byte>(slots.begin), 1);
    taken_bytes += slots.size();
  }
  if (taken_bytes != 0) free_slot_bytes_ -= taken_bytes;
  return taken_bytes;
}

uint32_t RunAllocator::AllocateRuns(uint8_t bracket, uint32_t requested_bytes,
                                    std::vector<Extent>& out) {
  const Extent pages = spaces_.moving.AllocatePages(page_bytes_, requested_bytes);
  SetPageBracket(pages, bracket);
  for (Offset page = pages.begin; page < pages.end; page += page_bytes_) {
    out.push_back(GetSlotRange(page, bracket));
  }
  return pages.size();
}

void RunAllocator::RetireBuffers(Thread& thread) {
  for (uint32_t i = 0; i < kLocalBracketCount; ++i) {
    thread.free_list(i).Clear(thread.state().runs[i]);
  }
}

void RunAllocator::BeginBlackAllocation() {
  for (Bracket& bracket : brackets_) {
    bracket.shared_free_list.Clear(bracket.shared_buffer);
    bracket.next_index_at_remark = bracket.next_index;
  }
}

void RunAllocator::ClearFreeSlots() {
  for (Bracket& bracket : brackets_) bracket.next_index = bracket.free_slots.size();
  free_slot_bytes_ = 0;
  BeginBlackAllocation();
}

void RunAllocator::Sweep(const PageLiveness& liveness) {
  std::array<std::vector<Extent>, kBracketCount> dead_slots;
  std::vector<Extent> dead_pages;
  for (size_t i = 0; i < liveness.pages.size(); ++i) {
    if (liveness.pages[i].age == PageAge::kUnused) continue;
    const Extent page = liveness.GetPageExtent(i);
    spaces_.moving.MarkMature(page);
    const uint8_t bracket = page_brackets_[page.begin / page_bytes_];
    if (bracket != kWholePages) {
      FindDeadSlots(page.begin, liveness.pages[i].live_bytes, dead_slots[bracket]);
    } else if (liveness.pages[i].live_bytes == 0) {
      AppendExtent(dead_pages, page);
    }
  }
  for (uint8_t i = 0; i < kBracketCount; ++i) PublishFreeSlots(i, dead_slots[i], dead_pages);
  NormalizeExtents(dead_pages);
  spaces_.moving.FreePages(dead_pages);
}

void RunAllocator::FindDeadSlots(Offset page, uint32_t live_bytes,
                                 std::vector<Extent>& dead) const {
  const uint8_t bracket = page_brackets_[page / page_bytes_];
  const uint32_t slot_bytes = GetSlotBytes(bracket);
  const Extent slots = GetSlotRange(page, bracket);
  if (live_bytes == 0) return dead.push_back(slots);
  if (live_bytes + slot_bytes > slots.size()) return;
  spaces_.marks.ForEachRunWithLiveness(false, slots, [&](Extent run) {
    // An unmarked range ends at a slot boundary, but may begin with the padding of a live slot.
    if (bracket >= kLocalBracketCount) run.begin += run.size() % slot_bytes;
    if (!run.empty()) dead.push_back(run);
  });
}

void RunAllocator::PublishFreeSlots(uint8_t index, std::span<const Extent> dead,
                                    std::vector<Extent>& dead_pages) {
  DCHECK(AreSortedAndDisjoint(dead));
  Bracket& bracket = brackets_[index];
  const uint32_t run_bytes = GetSlotRange(0, index).size();
  const os::MutexLock lock(bracket.mutex);
  const std::span<const Extent> old_free_slots = bracket.free_slots;
  // Slots that were given to free lists since the remark pause are unmarked too, but are in use.
  std::vector<Extent> free = SubtractExtents(
      dead, old_free_slots.first(bracket.next_index).subspan(bracket.next_index_at_remark));
  std::erase_if(free, [&](Extent slots) {
    if (slots.size() != run_bytes) return false;
    AppendExtent(dead_pages, {slots.begin, slots.begin + page_bytes_});
    return true;
  });
  if (spaces_.poisons_dead_memory()) {
    for (const Extent slots : free) Poison(spaces_.reservation.GetBytes(slots));
  }
  free_slot_bytes_ += SumBytes(free) - SumBytes(old_free_slots.subspan(bracket.next_index));
  bracket.free_slots = std::move(free);
  bracket.next_index = bracket.next_index_at_remark = 0;
}

Offset RunAllocator::Packer::Allocate(uint32_t bytes) {
  const auto allocate_pages = [this](uint32_t requested_bytes, uint8_t bracket) {
    const Extent pages = runs_.spaces_.moving.AllocateCopyPages(requested_bytes, requested_bytes,
                                                                PagePool::Budget::kReserve);
    runs_.SetPageBracket(pages, bracket);
    return pages.begin;
  };
  const uint8_t bracket = runs_.GetBracketIndex(bytes);
  if (bracket == kWholePages) return allocate_pages(bytes, bracket);
  Tlab& buffer = buffers_[bracket];
  if (GetRemainingBytes(buffer) == 0) {
    const Offset page = allocate_pages(runs_.page_bytes_, bracket);
    if (page == 0) return 0;
    buffer = {page, runs_.GetSlotRange(page, bracket).end};
  }
  return BumpAllocate(buffer, GetSlotBytes(bracket));
}

}  // namespace lifeline



#include "runtime/heap/relocation/concurrent_compactor.h"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "lifeline/statistics.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/os/check.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "runtime/os/mover_probe.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

// A state word is 0 for an idle page. Otherwise it has one of these bits, and above them the index
// of the page in Job::destinations.
constexpr uint32_t kPending = 1;
constexpr uint32_t kClaimed = 2;
constexpr uint32_t kStateBitCount = 2;

constexpr uint32_t kScratchBytes = 256 * kKiB;
// A fault on a whole page also maps its neighbours within an aligned range of this size.
constexpr uint32_t kFaultAroundBytes = 64 * kKiB;

}  // namespace

ConcurrentCompactor::ConcurrentCompactor(const CollectorContext& context, std::byte* shadow)
    : reservation_(context.spaces.reservation),
      marks_(context.spaces.marks),
      mover_(context.mover),
      counters_(context.counters),
      shadow_(shadow),
      page_bytes_(reservation_.page_bytes()),
      batches_moves_(context.options.batch_moves),
      states_(reservation_.moving().end / page_bytes_, "the page table"),
      scratch_(kScratchBytes, "compaction buffers"),
      fault_buffers_(64UZ * page_bytes_, "compaction buffers"),
      fault_handler_(reservation_.GetBytes(context.spaces.moving.range()),
                     [this](std::byte* address) { HandleFault(address); }) {}

std::atomic<uint32_t>& ConcurrentCompactor::GetState(Offset page) const {
  DCHECK(page % page_bytes_ == 0);
  return states_[page / page_bytes_];
}

const DestinationPage& ConcurrentCompactor::GetClaimedDestination(Offset page) const {
  const uint32_t state = GetState(page) & ~os::kHasWaiters;
  DCHECK((state & kClaimed) != 0);
  return job_.destinations[state >> kStateBitCount];
}

void ConcurrentCompactor::OpenJob(const Job& job) {
  job_ = job;
  for (uint32_t index = 0; index < job.destinations.size(); ++index) {
    std::atomic<uint32_t>& state = GetState(job.destinations[index].page);
    DCHECK(state == 0);
    // Relaxed: the end of the pause publishes it.
    state.store(index << kStateBitCount | kPending, std::memory_order_relaxed);
  }
}

bool ConcurrentCompactor::TryClaimPage(Offset page) {
  uint32_t state = GetState(page);
  return (state & kPending) != 0 &&
         GetState(page).compare_exchange_strong(state, state ^ (kPending | kClaimed));
}

void ConcurrentCompactor::WaitUntilMapped(Offset page) {
  os::SpinThenWaitUntil(GetState(page), [](uint32_t state) { return state == 0; });
}

void ConcurrentCompactor::HandleFault(std::byte* address) {
  const uint64_t start_ns = os::GetMonotonicNs();
  const uint64_t start_cpu_ns = os::GetThreadCpuNs();
  const Offset page = reservation_.GetPageStart(address - reservation_.base());
  os::HitSyncPoint("fault");
  if (TryClaimPage(page)) {
    os::HitSyncPoint("page claimed by a fault");
    const DestinationPage& destination = GetClaimedDestination(page);
    const Extent mapped =
        destination.is_whole_page ? RemapWithNeighbours(destination) : CopySinglePage(destination);
    os::HitSyncPoint("page mapped by a fault");
    for (Offset mapped_page = mapped.begin; mapped_page < mapped.end; mapped_page += page_bytes_) {
      os::ClearAndWake(GetState(mapped_page), ~0U);
    }
  } else if (GetState(page) != 0) {
    has_waiting_mutator_ = true;
    WaitUntilMapped(page);
  } else {
    os::HitSyncPoint("fault on an idle page");
    // Either the page has been mapped since the fault, and this does nothing, or it is a new page.
    mover_.ZeroPages({reservation_.At<std::byte>(page), page_bytes_});
  }
  counters_.Add(&Statistics::faults);
  const uint64_t cpu_ns = os::GetThreadCpuNs() - start_cpu_ns;
  counters_.Add(&Statistics::fault_ns, cpu_ns);
  counters_.Add(&Statistics::collection_wait_ns,
                SubtractSaturating(os::GetMonotonicNs() - start_ns, cpu_ns));
}

// Moving several pages with one call costs little more than moving one.
Extent ConcurrentCompactor::RemapWithNeighbours(const DestinationPage& destination) {
  const uint32_t shift = destination.source - destination.page;
  const auto try_claim = [&](const DestinationPage& neighbour, Offset page) {
    return batches_moves_ && neighbour.is_whole_page && neighbour.page == page &&
           neighbour.source - page == shift &&
           page / kFaultAroundBytes == destination.page / kFaultAroundBytes && TryClaimPage(page);
  };
  const DestinationPage* first = &destination;
  const DestinationPage* last = &destination;
  while (first != &job_.destinations.front() && try_claim(first[-1], first->page - page_bytes_)) {
    --first;
  }
  while (last != &job_.destinations.back() && try_claim(last[1], last->page + page_bytes_)) ++last;

  for (const DestinationPage& claimed : std::span(first, last + 1)) {
    PrefetchSources(claimed);
    job_.builder->UpdateReferences(claimed, shadow_ + claimed.source);
    CountWholePage(claimed, mover_.can_move());
  }
  const Extent pages = {first->page, last->page + page_bytes_};
  const os::PageRange range{reservation_.At<std::byte>(pages.begin), shadow_ + first->source,
                            pages.size()};
  MapPages({&range, 1}, mover_.can_move());
  return pages;
}

Extent ConcurrentCompactor::CopySinglePage(const DestinationPage& destination) {
  PrefetchSources(destination);
  // Takes the buffer of the lowest set bit.
  uint64_t free = free_fault_buffers_;
  while (free == 0 || !free_fault_buffers_.compare_exchange_weak(free, free & (free - 1))) {
    if (free == 0) sched_yield();
    free = free_fault_buffers_;
  }
  std::byte* const buffer = fault_buffers_.data() + size_t{page_bytes_} * std::countr_zero(free);
  CopyObjects(destination, buffer);
  // For one page, a copy is cheaper than the TLB shootdown of a move.
  mover_.CopyPages(reservation_.At<std::byte>(destination.page), buffer, page_bytes_);
  free_fault_buffers_ |= free & -free;
  return {destination.page, destination.page + page_bytes_};
}

void ConcurrentCompactor::PrefetchSources(const DestinationPage& destination) const {
  job_.builder->PrefetchSources(destination,
                                destination.is_whole_page ? shadow_ : job_.source_base);
}

void ConcurrentCompactor::CopyObjects(const DestinationPage& destination, std::byte* buffer) {
  counters_.Add(&Statistics::bytes_copied,
                job_.builder->CopyObjects(destination, job_.source_base, buffer));
}

uint32_t ConcurrentCompactor::CountLiveBytes(const DestinationPage& whole_page) const {
  return marks_.CountLiveBytes({whole_page.source, whole_page.source + page_bytes_});
}

// A page that is moved back to its old address counts as kept.
void ConcurrentCompactor::CountWholePage(const DestinationPage& destination, bool is_moved) {
  if (is_moved && destination.source == destination.page) return;
  counters_.Add(is_moved ? &Statistics::bytes_remapped : &Statistics::bytes_copied,
                CountLiveBytes(destination));
}

void ConcurrentCompactor::MapPages(std::span<const os::PageRange> ranges, bool is_moved) {
  if (!is_moved) {
    for (const os::PageRange& range : ranges) mover_.CopyPages(range.to, range.from, range.bytes);
    return;
  }
  // After a fork or under a seccomp filter, the kernel refuses to move long runs of pages. Each
  // such run is copied with one call.
  os::PageRange refused{};
  const auto copy_refused_run = [&] {
    if (refused.bytes != 0) mover_.CopyPages(refused.to, refused.from, refused.bytes);
  };
  const auto on_page_refused = [&](std::byte* to, std::byte* from) {
    if (to != refused.to + refused.bytes || from != refused.from + refused.bytes) {
      copy_refused_run();
      refused = {to, from, 0};
    }
    refused.bytes += page_bytes_;
    const DestinationPage& destination = GetClaimedDestination(to - reservation_.base());
    if (!destination.is_whole_page) return;
    // The page has been counted as moved, which this undoes.
    if (destination.source != destination.page) {
      counters_.Add(&Statistics::bytes_remapped, -uint64_t{CountLiveBytes(destination)});
    }
    CountWholePage(destination, /*is_moved=*/false);
  };
  // It is passed by reference, because std::function must not allocate in a signal handler.
  mover_.MovePages(ranges, std::cref(on_page_refused));
  copy_refused_run();
}

std::vector<const DestinationPage*> ConcurrentCompactor::OrderDestinations() const {
  std::vector<const DestinationPage*> order;
  order.reserve(job_.destinations.size());
  for (const DestinationPage& destination : job_.destinations) order.push_back(&destination);
  job_.frames->SortDestinations(order);
  return order;
}

void ConcurrentCompactor::DeliverConcurrently() {
  const size_t max_batch_pages = batches_moves_ ? kMaxBatchBytes / page_bytes_ : 1;
  const std::vector<const DestinationPage*> order = OrderDestinations();
  for (size_t index = order.size(); index-- > 0;) {
    const DestinationPage& destination = *order[index];
    if (index > 0) PrefetchSources(*order[index - 1]);
    // The whole pages of an unflushed batch are still at their sources.
    if (batch_.pages.empty()) job_.frames->OnSourcesConsumed(destination.sources_end);
    if (TryClaimPage(destination.page)) {
      os::HitSyncPoint("page claimed");
      AddToBatch(destination);
    } else {
      // The page's sources must not be recycled before the mutator has read them.
      WaitUntilMapped(destination.page);
    }
    // Relaxed: the flag is only a hint.
    if (batch_.pages.size() == max_batch_pages ||
        has_waiting_mutator_.load(std::memory_order_relaxed)) {
      FlushBatch();
    }
  }
  FlushBatch();
}

void ConcurrentCompactor::AddToBatch(const DestinationPage& destination) {
  std::byte* const to = reservation_.At<std::byte>(destination.page);
  std::byte* from = nullptr;
  if (destination.is_whole_page) {
    from = shadow_ + destination.source;
  } else if (mover_.can_move()) {
    from = job_.frames->TakeFrame(destination);
  }
  const bool is_moved = mover_.can_move() && from != nullptr;
  const auto extends_last_range = [&] {
    return !batch_.ranges.empty() && batch_.ranges.back().to == to + page_bytes_ &&
           batch_.ranges.back().from == from + page_bytes_;
  };
  // If each range takes a call of its own, delaying a finished one would only make mutators wait.
  const bool is_vectored = mover_.kind() == os::MoverKind::kVectored;
  if (is_moved != batch_.is_moved || (is_moved && !is_vectored && !extends_last_range())) {
    FlushBatch();
  }
  batch_.is_moved = is_moved;
  if (from == nullptr) {
    from = scratch_.data() + kScratchBytes - size_t{++batch_.scratch_page_count} * page_bytes_;
  }

  if (destination.is_whole_page) {
    job_.builder->UpdateReferences(destination, from);
    CountWholePage(destination, is_moved);
  } else {
    CopyObjects(destination, from);
  }

  if (extends_last_range()) {
    batch_.ranges.back() = {to, from, batch_.ranges.back().bytes + page_bytes_};
  } else {
    batch_.ranges.push_back({to, from, page_bytes_});
  }
  batch_.pages.push_back(destination.page);
  if (batch_.scratch_page_count * page_bytes_ == kScratchBytes) FlushBatch();
}

void ConcurrentCompactor::FlushBatch() {
  has_waiting_mutator_ = false;
  // A vectored move flushes the TLB each time that its sources pass to another page table.
  std::ranges::sort(batch_.ranges, {}, &os::PageRange::from);
  MapPages(batch_.ranges, batch_.is_moved);
  os::HitSyncPoint("pages mapped");
  for (const Offset page : batch_.pages) os::ClearAndWake(GetState(page), ~0U);
  batch_.ranges.clear();
  batch_.pages.clear();
  batch_.scratch_page_count = 0;
}

void ConcurrentCompactor::DeliverInPause(const Job& job) {
  job_ = job;
  const std::vector<const DestinationPage*> order = OrderDestinations();
  for (size_t index = order.size(); index-- > 0;) {
    const DestinationPage& destination = *order[index];
    std::byte* const page = reservation_.At<std::byte>(destination.page);
    if (index > 0) PrefetchSources(*order[index - 1]);
    job.frames->OnSourcesConsumed(destination.sources_end);
    if (!destination.is_whole_page) {
      CopyObjects(destination, page);
      continue;
    }
    const std::byte* const source = job.source_base + destination.source;
    if (source != page) std::memcpy(page, source, page_bytes_);
    job.builder->UpdateReferences(destination, page);
    CountWholePage(destination, /*is_moved=*/source == page);
  }
}

void ConcurrentCompactor::Trim() {
  for (const os::Bytes bytes : {states_.bytes(), scratch_.bytes(), fault_buffers_.bytes()}) {
    os::DiscardPages(bytes);
  }
}

}  // namespace lifeline

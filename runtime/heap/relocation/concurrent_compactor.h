#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/byte_size.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/relocation/page_builder.h"
#include "runtime/os/fault_handler.h"
#include "runtime/os/mapping.h"
#include "runtime/os/page_mover.h"
#include "runtime/os/userfaultfd.h"

namespace lifeline {

// Supplies the physical pages in which the collector thread builds destination pages. This is the
// part of page delivery in which sliding and evacuation differ.
class FrameSupplier {
 public:
  // Orders the destinations. They are delivered from the last to the first.
  virtual void SortDestinations(std::span<const DestinationPage*> /*destinations*/) {}
  // No source at or above `sources_end` will be read again.
  virtual void OnSourcesConsumed(Offset /*sources_end*/) {}
  // Returns a page in which `destination` can be built and then moved into place, or null.
  virtual std::byte* TakeFrame(const DestinationPage& destination) = 0;

 protected:
  ~FrameSupplier() = default;
};

// Delivers the destination pages of a relocation while mutators run. The collector thread works
// through them in batches, and a mutator that faults on one builds it itself. Each page has a
// state:
//
//   pending --(compare-and-swap)--> claimed --(once the page is mapped)--> idle
//
// A thread may read the job only while it holds a claim, and DeliverConcurrently outlasts every
// claim. So a fault handler that arrives late finds an idle page, and touches nothing else.
// tests/stress/spin/page_states.pml models this protocol.
class ConcurrentCompactor {
 public:
  // The bytes that the collector thread puts in place with one call. Such a call costs a TLB
  // shootdown, which takes about 16 pages to amortize.
  static constexpr uint32_t kMaxBatchBytes = 2 * kMiB;

  struct Job {
    const PageBuilder* builder = nullptr;
    std::span<const DestinationPage> destinations;
    // The object with the old offset `x` is copied from `source_base + x`.
    const std::byte* source_base = nullptr;
    FrameSupplier* frames = nullptr;
  };

  // While a whole page is missing from the heap, its contents are at `shadow` + its old offset.
  ConcurrentCompactor(const CollectorContext& context, std::byte* shadow);

  // In the flip pause, once the destinations are missing and registered with the userfaultfd.
  void OpenJob(const Job& job);
  // After that pause. It returns when every destination is mapped.
  void DeliverConcurrently();
  // Replaces both of those. It writes the pages with plain stores, so none may be registered.
  void DeliverInPause(const Job& job);
  // Between jobs.
  void Trim();

 private:
  // The pages that the collector thread has built and not yet mapped.
  struct Batch {
    std::vector<os::PageRange> ranges;
    std::vector<Offset> pages;
    bool is_moved = false;  // Otherwise the ranges are copied.
    uint32_t scratch_page_count = 0;
  };

  std::atomic<uint32_t>& GetState(Offset page) const;
  const DestinationPage& GetClaimedDestination(Offset page) const;
  bool TryClaimPage(Offset page);
  void WaitUntilMapped(Offset page);

  // On a mutator, in the signal handler.
  void HandleFault(std::byte* address);
  // These two return the pages that they have mapped, whose claims the caller releases.
  Extent RemapWithNeighbours(const DestinationPage& destination);
  Extent CopySinglePage(const DestinationPage& destination);

  // On any thread.
  void PrefetchSources(const DestinationPage& destination) const;
  void CopyObjects(const DestinationPage& destination, std::byte* buffer);
  uint32_t CountLiveBytes(const DestinationPage& whole_page) const;
  void CountWholePage(const DestinationPage& destination, bool is_moved);
  void MapPages(std::span<const os::PageRange> ranges, bool is_moved);

  // On the collector thread.
  std::vector<const DestinationPage*> OrderDestinations() const;
  void AddToBatch(const DestinationPage& destination);
  void FlushBatch();

  const HeapReservation& reservation_;
  const MarkBitmap& marks_;
  os::PageMover& mover_;
  Counters& counters_;
  std::byte* const shadow_;
  const uint32_t page_bytes_;
  const bool batches_moves_;
  Job job_;
  os::LazyArray<std::atomic<uint32_t>> states_;
  // Set when a mutator waits for a page that another thread has claimed.
  std::atomic<bool> has_waiting_mutator_ = false;

  // For the collector thread. It builds a page in `scratch_` if it has no frame to move.
  Batch batch_;
  os::Mapping scratch_;

  // For faulting threads: one page for each bit of `free_fault_buffers_`.
  os::Mapping fault_buffers_;
  std::atomic<uint64_t> free_fault_buffers_ = ~uint64_t{0};

  // It is last, so that no fault arrives before or after the other members exist.
  os::FaultHandler fault_handler_;
};

}  // namespace lifeline

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/fast_path.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/semi_space/scavenger.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/space/size_class_free_list.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/mapping.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// A segregated-fits allocator modelled on ART's RosAlloc. Each page of the moving space either is a
// run, which holds slots of one size bracket, or belongs to an object larger than half a page.
// Brackets up to kLargestRunObject have thread-local free lists. Each larger bracket has one shared
// free list, which the bracket's mutex guards.
class RunAllocator {
 public:
  // Slot sizes rise by 8 bytes up to 128, by 16 up to 512, and then double. This many brackets
  // suffice for pages of up to 64 KiB.
  static constexpr uint32_t kBracketCount = 46;

  // A to-space that fills new runs with a scavenge's copies.
  class Packer final : public ToSpace {
   public:
    explicit Packer(RunAllocator& runs) : runs_(runs) {}
    Offset Allocate(uint32_t bytes) override;

   private:
    RunAllocator& runs_;
    std::array<Tlab, kBracketCount> buffers_;
  };

  explicit RunAllocator(HeapSpaces& spaces);

  // Collector documents these.
  Offset TryAllocate(Thread& thread, uint32_t bytes);
  uint32_t Refill(Thread& thread, uint32_t bytes);
  void RetireBuffers(Thread& thread);
  uint64_t free_slot_bytes() const { return free_slot_bytes_; }

  // Called in the remark pause, which makes locking unnecessary. Slots that were already free stay
  // available for allocation while Sweep finds the newly dead ones.
  void BeginBlackAllocation() NO_THREAD_SAFETY_ANALYSIS;
  // In a pause: empties the free lists, whose pages a scavenge has freed.
  void ClearFreeSlots() NO_THREAD_SAFETY_ANALYSIS;
  // Frees the unmarked slots on the pages of `liveness`, and the pages that have no marked slot.
  void Sweep(const PageLiveness& liveness);

 private:
  // The bracket index of objects that have whole pages to themselves.
  static constexpr uint8_t kWholePages = kBracketCount;

  struct Bracket {
    os::Mutex mutex;
    // The ranges of free slots, in address order. None spans two pages.
    std::vector<Extent> free_slots GUARDED_BY(mutex);
    // The ranges before this index have been given to free lists.
    size_t next_index GUARDED_BY(mutex) = 0;
    // The value of `next_index` in the last remark pause.
    size_t next_index_at_remark GUARDED_BY(mutex) = 0;
    Tlab shared_buffer GUARDED_BY(mutex);
    SizeClassFreeList shared_free_list GUARDED_BY(mutex);
  };

  uint8_t GetBracketIndex(uint32_t bytes) const;
  // Returns the range that the slots of `page` cover if it is a run of `bracket`.
  Extent GetSlotRange(Offset page, uint8_t bracket) const;
  void SetPageBracket(Extent pages, uint8_t bracket);
  // These two append about `requested_bytes` of slots to `out`, from swept runs and from new pages
  // respectively. They return the bytes taken.
  uint32_t TakeFreeSlots(Bracket& bracket, uint32_t requested_bytes, std::vector<Extent>& out)
      REQUIRES(bracket.mutex);
  uint32_t AllocateRuns(uint8_t bracket, uint32_t requested_bytes, std::vector<Extent>& out);
  void FindDeadSlots(Offset page, uint32_t live_bytes, std::vector<Extent>& dead) const;
  // Replaces the free slots of `bracket` with `dead`, but appends wholly dead runs to `dead_pages`.
  void PublishFreeSlots(uint8_t bracket, std::span<const Extent> dead,
                        std::vector<Extent>& dead_pages);

  HeapSpaces& spaces_;
  const uint32_t page_bytes_;
  os::LazyArray<uint8_t> page_brackets_;
  std::array<Bracket, kBracketCount> brackets_;
  std::atomic<uint64_t> free_slot_bytes_ = 0;
};

}  // namespace lifeline

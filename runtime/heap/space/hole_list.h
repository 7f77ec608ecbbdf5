#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"

namespace lifeline {

// The free list of a space's holes: the runs of dead bytes between survivors on used pages. An
// allocated hole stays in the list until the next epoch, so the list is also the record of black
// allocation in holes. An epoch is the period between two remark pauses.
//
// The owner serializes all calls except available_bytes(). A returned span is valid until the next
// non-const call.
class HoleList {
 public:
  struct Batch {
    std::span<const Extent> holes;
    uint32_t bytes = 0;
  };

  uint64_t available_bytes() const { return available_bytes_; }

  // Makes `holes` available, after those that are already in the list.
  void AddHoles(std::span<const Extent> holes);
  // Allocates holes in list order until they total at least `bytes`, or none is available.
  Batch AllocateBatch(uint32_t bytes);
  // Allocates one hole of at least `min_bytes`, by next fit. Smaller holes stay available. The
  // batch is empty if no hole is large enough.
  Batch AllocateNextFit(uint32_t min_bytes);

  // Forgets the allocated holes, and drops all available ones except the first `carried_bytes`,
  // rounded up to a whole hole. Returns the holes that are carried over.
  std::span<const Extent> BeginEpoch(uint64_t carried_bytes);
  // Drops the available holes, before a sweep finds them again. At most once per epoch.
  void WithdrawAvailableHoles();
  // Returns the holes that were allocated in this epoch since the previous call.
  std::span<const Extent> TakeBlackHoles();

  // Releases the list's unused capacity.
  void Trim() { holes_.shrink_to_fit(); }

 private:
  // [0, first_black_index_) is allocated and reported, [first_black_index_, next_index_) is
  // allocated and not yet reported by TakeBlackHoles, and the rest is available.
  std::vector<Extent> holes_;
  size_t first_black_index_ = 0;
  size_t next_index_ = 0;
  size_t next_fit_index_ = 0;               // The index at which the last next-fit search ended.
  uint32_t min_failed_bytes_ = UINT32_MAX;  // No available hole is at least this large.
  std::atomic<uint64_t> available_bytes_ = 0;
  bool withdrawn_in_epoch_ = false;
};

}  // namespace lifeline

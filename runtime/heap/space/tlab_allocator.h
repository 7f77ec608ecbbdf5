#pragma once

#include <vector>

#include "lifeline/fast_path.h"
#include "runtime/heap/space/space.h"

namespace lifeline {

// Refills a TLAB from a space: with holes while any are available, and then with free pages. An
// object that does not fit in the current holes goes to an overflow buffer, as in Immix, so that
// those holes are not skipped and wasted. One thread uses it at a time.
class TlabAllocator {
 public:
  static constexpr uint32_t kTlabBytes = 32 * 1024;

  explicit TlabAllocator(Tlab& tlab) : tlab_(tlab) {}

  // Allocates from the memory that it already holds, without a lock. Returns 0 if `bytes` do not
  // fit.
  Offset TryAllocate(uint32_t bytes);
  // Acquires more memory from `space` for an object of `bytes`, after which TryAllocate may
  // succeed. Returns the bytes acquired, or 0 on failure.
  uint32_t Refill(Space& space, uint32_t bytes);
  bool has_holes() const { return !holes_.empty(); }
  // Discards the TLAB, the overflow buffer and the unused holes.
  void RetireBuffers();

 private:
  Tlab& tlab_;
  Tlab overflow_buffer_;
  std::vector<Extent> holes_;
  size_t next_hole_index_ = 0;
  size_t hole_index_at_last_overflow_ = SIZE_MAX;
};

}  // namespace lifeline

#include "runtime/heap/collector/semi_space/semi_space.h"

#include <cstdint>

#include "lifeline/byte_size.h"
#include "lifeline/listener.h"
#include "lifeline/round_up.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/heap/space/page_pool.h"

namespace lifeline {
namespace {

// A to-space that places copies back to back, in the order in which they are made.
class BumpToSpace final : public ToSpace {
 public:
  explicit BumpToSpace(HeapSpaces& spaces) : spaces_(spaces) {}

  Offset Allocate(uint32_t bytes) override {
    if (bytes > GetRemainingBytes(buffer_)) {
      Finish();
      const Extent pages =
          spaces_.moving.AllocateCopyPages(bytes, kRefillBytes, PagePool::Budget::kReserve);
      if (pages.empty()) return 0;
      // If the new pages are adjacent to the buffer, it grows in place and wastes nothing.
      buffer_ = {buffer_.end == pages.begin ? buffer_.top : pages.begin, pages.end};
    }
    return BumpAllocate(buffer_, bytes);
  }

  void Finish() override {
    const Extent unused = {RoundUp(buffer_.top, spaces_.reservation.page_bytes()), buffer_.end};
    if (!unused.empty()) spaces_.moving.FreePages({&unused, 1});
    buffer_.end = unused.begin;
  }

 private:
  static constexpr uint32_t kRefillBytes = 256 * kKiB;

  HeapSpaces& spaces_;
  Tlab buffer_;
};

}  // namespace

void SemiSpace::Collect(Cycle& cycle) {
  cycle.record().collector = "semispace";
  BumpToSpace to_space(spaces_);
  cycle.RunInPause(Phase::kRelocate, [&] { scavenger_.Collect(cycle, to_space); });
}

}  // namespace lifeline

#include "runtime/heap/space/tlab_allocator.h"

#include <algorithm>
#include <utility>

#include "lifeline/class_layout.h"
#include "runtime/heap/space/bump_allocation.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

// A hole or TLAB with less than this remaining may be abandoned.
constexpr uint32_t kMaxWasteBytes = 128;
// The number of upcoming holes that an object tries before it goes to the overflow buffer.
constexpr size_t kMaxHolesToSearch = 8;

}  // namespace

Offset TlabAllocator::TryAllocate(uint32_t bytes) {
  DCHECK(bytes % kObjectAlignment == 0);
  if (const Offset object = BumpAllocate(tlab_, bytes)) return object;
  while (next_hole_index_ < holes_.size() && GetRemainingBytes(tlab_) < kMaxWasteBytes) {
    const Extent hole = holes_[next_hole_index_];
    if (bytes > hole.size() && bytes > kMaxWasteBytes) break;
    ++next_hole_index_;
    tlab_ = {hole.begin, hole.end};
    if (const Offset object = BumpAllocate(tlab_, bytes)) return object;
  }
  if (next_hole_index_ == holes_.size() && GetRemainingBytes(tlab_) < kMaxWasteBytes) {
    // The TLAB is exhausted. Refill acquires more holes. If the last refill found none, the
    // overflow buffer becomes the TLAB.
    if (holes_.empty() && overflow_buffer_.top != overflow_buffer_.end)
      tlab_ = std::exchange(overflow_buffer_, {});
    return BumpAllocate(bytes <= kMaxWasteBytes || holes_.empty() ? tlab_ : overflow_buffer_,
                        bytes);
  }
  for (size_t i = next_hole_index_;
       i < std::min(next_hole_index_ + kMaxHolesToSearch, holes_.size()); ++i) {
    if (bytes > holes_[i].size()) continue;
    holes_[i].begin += bytes;
    return holes_[i].begin - bytes;
  }
  return BumpAllocate(overflow_buffer_, bytes);
}

uint32_t TlabAllocator::Refill(Space& space, uint32_t bytes) {
  const auto replace_holes = [&] {
    for (; next_hole_index_ < holes_.size(); ++next_hole_index_)
      space.DropHoles(holes_[next_hole_index_].size());
    next_hole_index_ = 0;
    hole_index_at_last_overflow_ = SIZE_MAX;
    return space.AllocateHoles(kTlabBytes, holes_);
  };
  // If a whole overflow buffer was filled without advancing in `holes_`, those holes are too small
  // for this thread's objects. Keeping them would block the larger holes later in the space's list.
  const bool holes_are_too_small =
      next_hole_index_ == hole_index_at_last_overflow_ && bytes < kTlabBytes / 8;
  if (next_hole_index_ == holes_.size() || holes_are_too_small) {
    if (const uint32_t allocated_bytes = replace_holes()) return allocated_bytes;
  }
  const auto allocate_wide_hole = [&] {
    const Extent hole = space.AllocateSingleHole(bytes);
    if (!hole.empty()) overflow_buffer_ = {hole.begin, hole.end};
    return hole.size();
  };
  if (space.HasPageReserve()) {
    if (const uint32_t allocated_bytes = allocate_wide_hole()) return allocated_bytes;
    // The holes are exhausted. Fail, so that a collection finds more, and keep the page reserve:
    // that collection may free no whole page.
    if (space.hole_bytes() == 0 && space.IsPageReserveReached()) return 0;
  }
  const Extent pages = space.AllocatePages(bytes, kTlabBytes);
  if (pages.empty()) return allocate_wide_hole();

  const bool has_unused_holes = next_hole_index_ < holes_.size();
  const bool tlab_can_be_refilled =
      tlab_.end == pages.begin || GetRemainingBytes(tlab_) < kMaxWasteBytes;
  Tlab& buffer = !has_unused_holes && tlab_can_be_refilled ? tlab_ : overflow_buffer_;
  if (buffer.end != pages.begin) buffer.top = pages.begin;
  buffer.end = pages.end;
  if (has_unused_holes) hole_index_at_last_overflow_ = next_hole_index_;
  return pages.size();
}

void TlabAllocator::RetireBuffers() {
  tlab_ = overflow_buffer_ = {};
  holes_.clear();
  next_hole_index_ = 0;
}

}  // namespace lifeline

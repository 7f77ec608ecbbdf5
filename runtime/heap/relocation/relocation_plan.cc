

#include "runtime/heap/relocation/relocation_plan.h"

namespace lifeline {

void RelocationPlanBuilder::PackObjects(Extent from) {
  const uint32_t bytes = marks_.CountLiveBytes(from);
  if (bytes == 0) return;
  // If the range is packed already, dropping its dead tail turns the move into an identity.
  if (cursor_ == from.begin && marks_.CountLiveBytes({cursor_, cursor_ + bytes}) == bytes) {
    from.end = cursor_ + bytes;
  }
  moves_.push_back({from, cursor_, bytes, /*packs=*/true});
  cursor_ += bytes;
}

void RelocationPlanBuilder::ShiftPages(Extent from) {
  if (from.empty()) return;
  cursor_ += GetGapBefore(from);
  moves_.push_back({from, cursor_, from.size(), /*packs=*/false});
  cursor_ += from.size();
}

}  // namespace lifeline

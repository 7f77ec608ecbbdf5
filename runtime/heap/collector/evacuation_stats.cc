#include "runtime/heap/collector/evacuation_stats.h"

#include <cstddef>
#include <utility>

#include "lifeline/statistics.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

PageFate ClassifyPage(const PageLiveness::Page& page, uint32_t copied) {
  if (page.age == PageAge::kUnused) return PageFate::kUnused;
  if (page.live_bytes != 0) return PageFate::kKept;
  return copied != 0 ? PageFate::kEvacuated : PageFate::kFreed;
}

}  // namespace

EvacuationStats::EvacuationStats(const HeapReservation& reservation, Counters& counters)
    : counters_(counters),
      page_shift_(std::countr_zero(reservation.page_bytes())),
      copied_bytes_by_page_(reservation.moving().end >> page_shift_,
                            "the table of bytes copied from each page") {}

void EvacuationStats::Report(Cycle& cycle, const PageLiveness& liveness) {
  DCHECK(liveness.extent.begin % (1U << page_shift_) == 0);
  CollectionRecord& record = cycle.record();
  uint32_t* const copied_by_page = &copied_bytes_by_page_[liveness.extent.begin >> page_shift_];
  uint64_t total_copied_bytes = 0;
  for (size_t i = 0; i < liveness.pages.size(); ++i) {
    const PageLiveness::Page& page = liveness.pages[i];
    const uint32_t copied = std::exchange(copied_by_page[i], 0);
    total_copied_bytes += copied;
    if (page.age == PageAge::kMature) record.mature_bytes += page.live_bytes + copied;
    if (cycle.is_detailed()) {
      record.detail.pages.push_back({page.live_bytes + copied, ClassifyPage(page, copied)});
    }
  }
  if (cycle.is_detailed()) record.detail.movement_sizes = size_histogram_;
  size_histogram_ = {};
  record.live_bytes += liveness.live_bytes + total_copied_bytes;
  counters_.Add(&Statistics::bytes_kept, liveness.live_bytes);
  counters_.Add(&Statistics::bytes_copied, total_copied_bytes);
  counters_.Add(&Statistics::relocation_count, total_copied_bytes != 0 ? 1 : 0);
}

}  // namespace lifeline

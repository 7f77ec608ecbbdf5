#include "runtime/heap/space/allocation_log.h"

#include "lifeline/round_up.h"
#include "runtime/os/check.h"

namespace lifeline {

void AllocationLog::RecordPages(Extent pages) {
  DCHECK(pages.IsAligned(page_bytes_));
  if (!is_recording_) return;
  AppendExtent(black_pages_, pages);
  AppendExtent(written_pages_, pages);
}

void AllocationLog::RecordHoles(std::span<const Extent> holes) {
  for (size_t i = 0; i < holes.size();) {
    // Holes that are less than a page apart share one entry: such a gap contains no whole page. If
    // the next hole has a lower address, the unsigned difference wraps and ends the run.
    Extent run = holes[i++];
    while (i < holes.size() && holes[i].begin - run.end < page_bytes_) run.end = holes[i++].end;
    AppendExtent(written_pages_, {run.begin & ~(page_bytes_ - 1), RoundUp(run.end, page_bytes_)});
  }
}

void AllocationLog::BeginEpoch() {
  young_pages_.swap(written_pages_);
  written_pages_.clear();
  black_pages_.clear();
  is_recording_ = true;
}

std::vector<Extent> AllocationLog::GetWrittenPages() const {
  std::vector<Extent> pages = written_pages_;
  NormalizeExtents(pages);
  return pages;
}

}  // namespace lifeline

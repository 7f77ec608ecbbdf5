#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "lifeline/listener.h"
#include "runtime/heap/accounting/page_liveness.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// Counts the bytes that a collection copies out of each page. Copied objects leave no mark bits at
// their old addresses, so PageLiveness does not include them. Not thread-safe.
class EvacuationStats {
 public:
  EvacuationStats(const HeapReservation& reservation, Counters& counters);

  void CountCopy(Offset from, uint32_t bytes) {
    ++size_histogram_[std::bit_width(bytes) - 1];
    for (const Offset end = from + bytes; from < end;) {
      const uint32_t page = from >> page_shift_;
      const Offset chunk_end = std::min(end, (page + 1) << page_shift_);
      copied_bytes_by_page_[page] += chunk_end - from;
      from = chunk_end;
    }
  }

  // Adds the copied bytes, and the survivors that `liveness` found in place, to the cycle's record
  // and to the counters. Resets the counts for the next collection.
  void Report(Cycle& cycle, const PageLiveness& liveness);

 private:
  Counters& counters_;
  const uint32_t page_shift_;
  os::LazyArray<uint32_t> copied_bytes_by_page_;
  decltype(CollectionDetail::movement_sizes) size_histogram_ = {};
};

}  // namespace lifeline

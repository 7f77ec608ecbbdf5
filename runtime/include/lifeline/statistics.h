#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lifeline {

// Counter totals for a heap, or for one collection. docs/measures.md defines them.
struct Statistics {
  uint64_t gc_count = 0;
  uint64_t full_gc_count = 0;
  uint64_t relocation_count = 0;  // Collections that moved at least one object.
  uint64_t tlab_bytes = 0;        // Allocated to threads, as TLABs or as single objects.
  uint64_t bytes_marked = 0;
  uint64_t bytes_marked_in_parallel = 0;
  uint64_t bytes_copied = 0;
  uint64_t bytes_remapped = 0;
  uint64_t bytes_kept = 0;
  uint64_t bytes_copied_by_kernel = 0;  // The second copy by UFFDIO_COPY, in whole pages.
  uint64_t waste_bytes = 0;             // Dead bytes on used pages, summed over collections.
  uint64_t faults = 0;
  uint64_t ioctls = 0;  // All ioctl calls on the userfaultfd.
  uint64_t move_calls = 0;
  uint64_t move_ranges = 0;  // Contiguous page runs: the TLB flush count at one flush per run.
  uint64_t pages_moved = 0;
  uint64_t gc_thread_ns = 0;  // CPU time of the collector's threads.
  uint64_t fault_ns = 0;
  uint64_t slow_path_ns = 0;
  uint64_t pause_wait_ns = 0;  // Time that mutators spent in pauses and handshakes.
  uint64_t collection_wait_ns = 0;
  uint64_t sampling_gc_count = 0;  // Collections that ended an LGP sampling period.

  uint64_t gc_cpu_ns() const { return gc_thread_ns + fault_ns + slow_path_ns; }
  uint64_t stall_ns() const { return pause_wait_ns + fault_ns + collection_wait_ns; }
};

// The name and member of one counter, for code that iterates over all of them.
struct Counter {
  std::string_view name;
  uint64_t Statistics::* member;
};

inline constexpr std::array kCounters = {
    Counter{"gc_count", &Statistics::gc_count},
    Counter{"full_gc_count", &Statistics::full_gc_count},
    Counter{"relocation_count", &Statistics::relocation_count},
    Counter{"tlab_bytes", &Statistics::tlab_bytes},
    Counter{"bytes_marked", &Statistics::bytes_marked},
    Counter{"bytes_marked_in_parallel", &Statistics::bytes_marked_in_parallel},
    Counter{"bytes_copied", &Statistics::bytes_copied},
    Counter{"bytes_remapped", &Statistics::bytes_remapped},
    Counter{"bytes_kept", &Statistics::bytes_kept},
    Counter{"bytes_copied_by_kernel", &Statistics::bytes_copied_by_kernel},
    Counter{"waste_bytes", &Statistics::waste_bytes},
    Counter{"faults", &Statistics::faults},
    Counter{"ioctls", &Statistics::ioctls},
    Counter{"move_calls", &Statistics::move_calls},
    Counter{"move_ranges", &Statistics::move_ranges},
    Counter{"pages_moved", &Statistics::pages_moved},
    Counter{"gc_thread_ns", &Statistics::gc_thread_ns},
    Counter{"fault_ns", &Statistics::fault_ns},
    Counter{"slow_path_ns", &Statistics::slow_path_ns},
    Counter{"pause_wait_ns", &Statistics::pause_wait_ns},
    Counter{"collection_wait_ns", &Statistics::collection_wait_ns},
    Counter{"sampling_gc_count", &Statistics::sampling_gc_count},
};
static_assert(kCounters.size() * sizeof(uint64_t) == sizeof(Statistics));

inline Statistics operator-(Statistics after, const Statistics& before) {
  for (const Counter& counter : kCounters) after.*counter.member -= before.*counter.member;
  return after;
}

}  // namespace lifeline

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bpf/counters.h"

namespace lifeline::bpf {

// The attach point at which the probe sees TLB flushes.
enum class FlushSource : uint8_t {
  kNone,
  kTracepoint,        // x86-64's tlb_flush, which reports every flush and its reason.
  kSinglePageKprobe,  // arm64's ptep_clear_flush, which no flush of a range goes through.
};

struct FlushCount {
  const char* name;
  uint64_t count;
};

// Returns the counts of the kinds of flush that `source` can see.
std::vector<FlushCount> GetFlushCounts(const Counters& counters, FlushSource source);
// Returns those counts as text, followed by what they omit. There is no final newline.
std::string FormatFlushCounts(const Counters& counters, FlushSource source);

}  // namespace lifeline::bpf

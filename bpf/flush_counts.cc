#include "bpf/flush_counts.h"

#include <fmt/core.h>

#include <array>

namespace lifeline::bpf {

std::vector<FlushCount> GetFlushCounts(const Counters& counters, FlushSource source) {
  constexpr std::array<const char*, kFlushKinds> kNames = {
      "task_switch", "ipis_received", "local", "local_mm", "ipis_sent", "single_page"};
  std::vector<FlushCount> counts;
  for (int kind = 0; kind < kFlushKinds; ++kind) {
    const FlushSource source_of_kind =
        kind == kFlushSinglePage ? FlushSource::kSinglePageKprobe : FlushSource::kTracepoint;
    if (source == source_of_kind) counts.push_back({kNames[kind], counters.flushes[kind]});
  }
  return counts;
}

std::string FormatFlushCounts(const Counters& counters, FlushSource source) {
  if (source == FlushSource::kNone) return "TLB flushes: this kernel does not show them";
  std::string text = "TLB flushes:";
  for (const auto& [name, count] : GetFlushCounts(counters, source)) {
    text += fmt::format(" {} {}", name, count);
  }
  if (source == FlushSource::kSinglePageKprobe) {
    text += "\nFlushes of a range, which a batched move makes, are not counted on this kernel.";
  }
  return text;
}

}  // namespace lifeline::bpf

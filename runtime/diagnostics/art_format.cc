#include "runtime/diagnostics/art_format.h"

#include <array>

namespace lifeline::diagnostics {

std::string FormatDuration(uint64_t ns, uint64_t scale_ns) {
  if (scale_ns == 0) return "0";
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  size_t unit = 0;
  uint64_t divisor = 1;
  for (; unit + 1 < kUnits.size() && scale_ns >= 1000 * divisor; ++unit) divisor *= 1000;
  std::string text = std::to_string(ns / divisor);
  if (ns % divisor != 0)
    text += "." + std::to_string(1000 + ns % divisor * 1000 / divisor).substr(1);
  return text + kUnits[unit];
}

std::string FormatCollectionTitle(const CollectionRecord& record) {
  return std::string(NameOf(record.cause)).append(" ").append(record.collector).append(" GC");
}

std::string FormatPhaseName(const PhaseRecord& phase) {
  // Indexed by Phase. The names are those of ART's mark-compact collector.
  constexpr std::array kNames = {"MarkingPhase",   "MarkingPause",         "ProcessReferences",
                                 "Sweep",          "PrepareForCompaction", "CompactionPause",
                                 "CompactionPhase"};
  static_assert(kNames.size() == static_cast<size_t>(Phase::kRelocate) + 1);
  return std::string(phase.pause ? "(Paused)" : "") + kNames[static_cast<size_t>(phase.phase)];
}

}  // namespace lifeline::diagnostics

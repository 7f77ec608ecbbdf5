#pragma once

// Formats durations and names as ART does.

#include <cstdint>
#include <string>

#include "lifeline/listener.h"

namespace lifeline::diagnostics {

// Formats `ns` in the largest unit that does not exceed `scale_ns`, truncated to three decimals:
// "1.500ms", "48us" or "0".
std::string FormatDuration(uint64_t ns, uint64_t scale_ns);
inline std::string FormatDuration(uint64_t ns) { return FormatDuration(ns, ns); }

// Returns a title such as "Background young concurrent mark compact GC".
std::string FormatCollectionTitle(const CollectionRecord& record);
// Returns ART's name for `phase`, with the prefix "(Paused)" if it is a pause.
std::string FormatPhaseName(const PhaseRecord& phase);

}  // namespace lifeline::diagnostics

#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

#include "tools/commands/inspect/graph_summary.h"
#include "tools/support/printable.h"

namespace lifeline::tools {

// Prints the tables of `summary`, with at most `top` rows in each ranked table.
void PrintSummary(const GraphSummary& summary, size_t top);
nlohmann::ordered_json ToJson(const GraphSummary& summary);

// Returns 0 if `whole` is 0.
double ComputePercent(uint64_t part, uint64_t whole);
// Returns a label such as "3-4" or "129+", given the lower bound of each bucket.
std::string FormatBucketName(std::span<const uint32_t> lower_bounds, size_t bucket);
void PrintTotals(std::string_view title, std::span<const NamedTotals> rows, uint64_t all_bytes);
nlohmann::ordered_json ToJson(const std::vector<NamedTotals>& rows);

// Names come from input files, so bytes that are not valid UTF-8 are printed as U+FFFD.
void PrintJson(const nlohmann::ordered_json& value);

}  // namespace lifeline::tools

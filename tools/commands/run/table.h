#pragma once

#include <string>
#include <vector>

#include "tools/commands/run/html/page.h"
#include "tools/commands/run/report.h"

namespace lifeline::tools {

// Returns one line that describes the inputs and the heap.
std::string FormatHeading(const Report& report);

// Returns the results table for the array `reports`. Each row has a title and then one cell for
// each report. Every numeric cell after the first report's has its ratio to that report's value.
std::vector<std::vector<html::TableCell>> BuildTableRows(const Report& reports);

// Returns all that `run` or `compare` prints without --json, for the array `reports`.
std::string FormatTextReport(const Report& reports);

}  // namespace lifeline::tools

#pragma once

// The implementations of `lifeline run`, `compare` and `doctor`. Each prints its result to standard
// output, and throws Error or UsageError if it fails.

#include <span>
#include <string>

#include "tools/commands/run/run_request.h"

namespace lifeline::tools {

void RunCollector(const RunRequest& request);
void CompareCollectors(const RunRequest& request, std::span<const std::string> collectors);
void PrintMoverDiagnosis(bool print_json);

}  // namespace lifeline::tools

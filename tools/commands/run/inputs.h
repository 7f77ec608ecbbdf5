#pragma once

#include <memory>
#include <string>

#include "tools/commands/run/run_request.h"
#include "tools/harness/input.h"

namespace lifeline::tools {

bool IsWorkload(const std::string& name);
bool IsHeapDump(const std::string& name);
std::string FormatWorkloadNames();

// Returns `request` with a churn plan for each input that is a heap dump. All collectors and churn
// models share those plans, so each dump is read once. Throws Error.
RunRequest LoadChurnPlans(RunRequest request);

// Opens the built-in workload called `name` or, if there is none, the file at that path. Throws
// Error.
std::unique_ptr<Input> OpenInput(const std::string& name, const RunRequest& request);

}  // namespace lifeline::tools

#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "tools/commands/run/run_request.h"

namespace lifeline::tools {

// The results of one run, as a JSON object with the keys that docs/commands.md lists.
using Report = nlohmann::ordered_json;

// Runs the request on a new heap in this process. If an input is a heap dump, its plan must have
// been loaded and `request.churn_model` must be set.
Report MeasureRequest(const RunRequest& request);

// Serializes `report`. Bytes that are not valid UTF-8, as in some paths, become U+FFFD.
std::string ToJsonText(const Report& report);

}  // namespace lifeline::tools

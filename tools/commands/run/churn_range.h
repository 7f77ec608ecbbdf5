#pragma once

#include <functional>
#include <string>

#include "tools/commands/run/report.h"

namespace lifeline::tools {

// Returns the report from `measure_request`. If the request has a heap dump and names no churn
// model, it measures every model. It then returns the report of kPrimaryChurnModel, with the keys
// churn_models and churn_range added.
Report MeasureOverChurnModels(const RunRequest& request,
                              const std::function<Report(const RunRequest&)>& measure_request);

// Returns the report's checksum followed by that of each of its churn models.
std::string ConcatenateChecksums(const Report& report);

// Formats each collector's results under each churn model, for the array `reports`. Returns an
// empty string if only one model or none was run.
std::string FormatChurnRange(const Report& reports);

}  // namespace lifeline::tools

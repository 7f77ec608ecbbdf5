#pragma once

#include <string>

#include "lifeline/listener.h"
#include "tools/commands/run/report.h"

namespace lifeline::tools {

// Adds the keys page_fates and page_survival, from which the page maps are drawn, to a cycle's
// record.
void AddPageMap(const CollectionDetail& detail, Report& cycle);

// Returns the HTML page. Both arguments are arrays with one report for each collector. `reports`
// must include cycles, and `detailed_reports` must also include their histograms.
std::string FormatHtmlReport(const Report& reports, const Report& detailed_reports);

}  // namespace lifeline::tools

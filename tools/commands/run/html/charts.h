#pragma once

// The Build...Chart functions return the data for chart.mustache, and the Build...Legend functions
// return the data for legend.mustache.

#include <cstddef>
#include <span>

#include "tools/commands/run/html/page.h"
#include "tools/commands/run/html/svg_chart.h"

namespace lifeline::tools::html {

// The width of the page's body in pixels. It must equal `max-width` in style.css.
inline constexpr double kPageWidth = 1040;

// The cumulative bytes copied against time, with one line for each run.
mustache::data BuildBytesCopiedChart(std::span<const CollectorRun> runs);
// The cumulative distribution of pause times on a logarithmic axis, with one line for each run.
mustache::data BuildPauseDistributionChart(std::span<const CollectorRun> runs);
mustache::data BuildCollectorLegend(std::span<const CollectorRun> runs);

// Returns the length of the run's longest page map. The two charts below need it to be nonzero.
size_t GetMaxPageCount(const CollectorRun& run);
// A raster with a row for each collection and a column for each page, coloured by PageFate.
mustache::data BuildPageFateChart(const CollectorRun& run);
// A histogram of the pages' live fractions over all collections, stacked by PageFate.
mustache::data BuildPageSurvivalChart(const CollectorRun& run);
mustache::data BuildPageFateLegend();

}  // namespace lifeline::tools::html

#include "tools/commands/run/html/page.h"

#include <fmt/core.h>

#include <kainjow/mustache.hpp>
#include <ranges>
#include <span>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"
#include "tools/commands/run/html/charts.h"

namespace lifeline::tools::html {
namespace {

struct TemplateFile {
  const char* name;
  const char* text;
};

// CMake generates the entries from the files in templates/.
constexpr TemplateFile kTemplateFiles[] = {
#include "html_templates.inc"
};

mustache::list DescribeCells(std::span<const TableCell> row) {
  mustache::list cells;
  for (const TableCell& cell : row) {
    mustache::data& data = cells.emplace_back("value", cell.value);
    if (!cell.ratio.empty()) data.set("ratio", cell.ratio);
  }
  return cells;
}

mustache::object DescribeRun(const CollectorRun& run) {
  const bool has_page_maps = GetMaxPageCount(run) > 0;
  mustache::list page_charts;
  if (has_page_maps) {
    page_charts.push_back(BuildPageFateChart(run));
    page_charts.push_back(BuildPageSurvivalChart(run));
  }
  return {{"name", run.name},
          {"description", run.description},
          {"copied_megabytes", fmt::format("{:.1f}", static_cast<double>(run.bytes_copied) / kMiB)},
          {"collection_count", std::to_string(run.collections.size())},
          {"has_page_maps", has_page_maps},
          {"page_charts", page_charts}};
}

// Returns the data for page.mustache.
mustache::object DescribeComparison(const Comparison& comparison) {
  mustache::list rows;
  for (const auto& row : comparison.table_rows | std::views::drop(1)) {
    rows.emplace_back("cells", DescribeCells(row));
  }
  mustache::list runs;
  for (const CollectorRun& run : comparison.runs) runs.emplace_back(DescribeRun(run));
  return {{"title", comparison.title},
          {"table_header", DescribeCells(comparison.table_rows.at(0))},
          {"table_rows", rows},
          {"notes", mustache::list(comparison.notes.begin(), comparison.notes.end())},
          {"collector_legend", BuildCollectorLegend(comparison.runs)},
          {"timing_charts", mustache::list{BuildBytesCopiedChart(comparison.runs),
                                           BuildPauseDistributionChart(comparison.runs)}},
          {"fate_legend", BuildPageFateLegend()},
          {"runs", runs}};
}

}  // namespace

std::string RenderPage(const Comparison& comparison) {
  mustache::data data = DescribeComparison(comparison);
  // The library looks up partials in the data. No other key has a dot, so none can shadow a file.
  for (const TemplateFile& file : kTemplateFiles) data.set(file.name, file.text);
  mustache::mustache page("{{> page.mustache}}");
  std::string html = page.render(data);
  if (!page.is_valid()) throw Error("invalid HTML template: " + page.error_message());
  return html;
}

}  // namespace lifeline::tools::html

#include "tools/commands/run/html_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lifeline/heap.h"
#include "tools/commands/run/html/page.h"
#include "tools/commands/run/table.h"

namespace lifeline::tools {
namespace {

html::CollectionSummary SummarizeCollection(const Report& cycle) {
  html::CollectionSummary collection = {
      .start_ms = cycle["start_ms"], .bytes_copied = cycle["bytes_copied"], .pauses_ms = {}};
  for (const Report& phase : cycle["phases"]) {
    if (phase["pause"]) collection.pauses_ms.push_back(phase["duration_ms"]);
  }
  return collection;
}

html::CollectorRun SummarizeRun(const Report& report, const Report& detailed_report) {
  html::CollectorRun run;
  run.name = report["collector"];
  run.description = std::ranges::find(Collectors(), run.name, &CollectorInfo::name)->description;
  run.wall_ms = report["wall_ms"];
  run.bytes_copied = report["bytes_copied"];
  for (const Report& cycle : report["cycles"])
    run.collections.push_back(SummarizeCollection(cycle));
  for (const Report& cycle : detailed_report["cycles"])
    run.page_maps.push_back({cycle["page_fates"], cycle["page_survival"]});
  return run;
}

std::string FormatChurnRangeNote(const Report& reports) {
  std::string note = "Megabytes copied, over all the churn models:";
  for (const Report& report : reports) {
    const Report& range = report["churn_range"]["bytes_copied"];
    note += fmt::format(" {} {:.1f} to {:.1f};", report["collector"].get<std::string>(),
                        range[0].get<double>() / kMiB, range[1].get<double>() / kMiB);
  }
  note.back() = '.';
  return note;
}

}  // namespace

void AddPageMap(const CollectionDetail& detail, Report& cycle) {
  std::string fates;
  std::string survival;
  for (const PageRecord& page : detail.pages) {
    fates += static_cast<char>('0' + static_cast<int>(page.fate));
    survival +=
        static_cast<char>('0' + std::min<size_t>(9, 10 * size_t{page.live_bytes} / PageSize()));
  }
  // The unused pages at the end of the heap, whose fate is 0, are left out.
  const size_t used_page_count = fates.find_last_not_of('0') + 1;
  cycle["page_fates"] = fates.substr(0, used_page_count);
  cycle["page_survival"] = survival.substr(0, used_page_count);
}

std::string FormatHtmlReport(const Report& reports, const Report& detailed_reports) {
  const Report& first = reports.front();
  html::Comparison comparison;
  comparison.title = FormatHeading(first);
  comparison.table_rows = BuildTableRows(reports);
  comparison.notes.push_back(fmt::format(
      "Every collector did the same work in the same memory. Ratios are to {}. Times are from one "
      "run each. The maps are from a second run, because recording them slows a collection.",
      first["collector"].get<std::string>()));
  if (first.contains("churn")) {
    comparison.notes.push_back(fmt::format(
        "Modelled: the graph is the dump's, but what dies is assumed. This page shows {} churn.",
        first["churn"].get<std::string>()));
  }
  if (first.contains("churn_range")) comparison.notes.push_back(FormatChurnRangeNote(reports));
  for (size_t i = 0; i < reports.size(); ++i)
    comparison.runs.push_back(SummarizeRun(reports[i], detailed_reports[i]));
  return html::RenderPage(comparison);
}

}  // namespace lifeline::tools

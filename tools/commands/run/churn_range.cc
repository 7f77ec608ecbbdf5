#include "tools/commands/run/churn_range.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/inputs/churn/churn.h"

namespace lifeline::tools {
namespace {

struct RangeMetric {
  const char* title;
  const char* key;
  double divisor;  // Converts the JSON value to the unit in `title`.
};

constexpr RangeMetric kRangeMetrics[] = {
    {"copied, MB", "bytes_copied", kMiB},
    {"GC CPU, ms", "gc_cpu_ms", 1},
    {"stall, ms", "stall_ms", 1},
    {"pause p99, ms", "pause_p99_ms", 1},
    {"peak RSS, MB", "peak_rss_bytes", kMiB},
};

std::string FormatRangeRow(const Report& report, const Report& first, const RangeMetric& metric) {
  std::string row = fmt::format("  {:<16}", report["collector"].get<std::string>());
  std::vector<double> ratios;
  for (const auto& [model, metrics] : report["churn_models"].items()) {
    const double value = metrics[metric.key];
    const double baseline = first["churn_models"][model][metric.key];
    row += fmt::format("{:>13.2f}", value / metric.divisor);
    if (baseline > 0 && &report != &first) ratios.push_back(value / baseline);
  }
  if (!ratios.empty()) {
    row += fmt::format("   {:.2f}x to {:.2f}x", std::ranges::min(ratios), std::ranges::max(ratios));
  }
  return row + "\n";
}

}  // namespace

Report MeasureOverChurnModels(const RunRequest& request,
                              const std::function<Report(const RunRequest&)>& measure_request) {
  if (request.churn_model != nullptr || request.churn_plans.empty())
    return measure_request(request);
  Report result;
  Report models;
  for (const ChurnModel& model : kChurnModels) {
    const bool is_primary = &model == &kPrimaryChurnModel;
    RunRequest model_request = request;
    model_request.churn_model = &model;
    if (!is_primary) model_request.diagnostics = {};
    Report report = measure_request(model_request);
    Report& metrics = models[model.name];
    for (const RangeMetric& metric : kRangeMetrics) metrics[metric.key] = report[metric.key];
    metrics["checksum"] = report["checksum"];
    if (is_primary) result = std::move(report);
  }
  for (const RangeMetric& metric : kRangeMetrics) {
    std::vector<Report> values;
    for (const Report& metrics : models) values.push_back(metrics[metric.key]);
    result["churn_range"][metric.key] = {std::ranges::min(values), std::ranges::max(values)};
  }
  result["churn_models"] = models;
  return result;
}

std::string ConcatenateChecksums(const Report& report) {
  std::string checksums = report["checksum"];
  for (const Report& metrics : report.value("churn_models", Report()))
    checksums += metrics["checksum"];
  return checksums;
}

std::string FormatChurnRange(const Report& reports) {
  const Report& first = reports.front();
  if (!first.contains("churn_models")) return "";
  std::string text = fmt::format(
      "\nModelled: the graph is the dump's, but what dies is assumed. {:.0f}% of its bytes can be "
      "replaced.\nThe table above is for {} churn. Under each model:\n",
      100 * first["replaceable_share"].get<double>(), first["churn"].get<std::string>());
  for (const RangeMetric& metric : kRangeMetrics) {
    text += fmt::format("\n{:<18}", metric.title);
    for (const ChurnModel& model : kChurnModels) text += fmt::format("{:>13}", model.name);
    text += reports.size() > 1 ? "   range of ratios\n" : "\n";
    for (const Report& report : reports) text += FormatRangeRow(report, first, metric);
  }
  return text;
}

}  // namespace lifeline::tools

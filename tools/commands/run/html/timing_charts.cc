#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "lifeline/byte_size.h"
#include "tools/commands/run/html/charts.h"
#include "tools/commands/run/html/svg_chart.h"

namespace lifeline::tools::html {
namespace {

// Paul Tol's "muted" colour scheme, which colour-blind readers can distinguish.
constexpr std::array kRunColors = {"#cc6677", "#332288", "#ddcc77", "#117733", "#88ccee",
                                   "#882255", "#44aa99", "#999933", "#aa4499", "#000000"};
constexpr int kRunStrokePixels = 2;

const char* GetRunColor(size_t run_index) { return kRunColors[run_index % kRunColors.size()]; }

SvgChart MakeHalfWidthChart(const std::string& title) {
  return {title, kPageWidth / 2 - 10, 300, {.left = 62, .right = 18, .top = 10, .bottom = 42}};
}

// Returns a step of 1, 2 or 5 times a power of ten that gives about five ticks up to `axis_max`.
double ComputeTickStep(double axis_max) {
  const double power_of_ten = std::pow(10, std::floor(std::log10(axis_max / 4)));
  const double mantissa = axis_max / 4 / power_of_ten;
  return power_of_ten * (mantissa < 1.5 ? 1 : mantissa < 3.5 ? 2 : 5);
}

std::vector<double> GetSortedPausesMs(const CollectorRun& run) {
  // The logarithmic axis cannot show zero.
  constexpr double kMinPauseMs = 0.001;
  std::vector<double> pauses_ms;
  for (const CollectionSummary& collection : run.collections) {
    for (const double pause_ms : collection.pauses_ms) {
      pauses_ms.push_back(std::max(pause_ms, kMinPauseMs));
    }
  }
  std::ranges::sort(pauses_ms);
  return pauses_ms;
}

}  // namespace

mustache::data BuildCollectorLegend(std::span<const CollectorRun> runs) {
  mustache::list entries;
  for (size_t i = 0; i < runs.size(); ++i) {
    entries.emplace_back(mustache::object{{"color", GetRunColor(i)}, {"text", runs[i].name}});
  }
  return {"entries", entries};
}

mustache::data BuildBytesCopiedChart(std::span<const CollectorRun> runs) {
  double max_seconds = 0.001;
  double max_megabytes = 0.001;
  for (const CollectorRun& run : runs) {
    max_seconds = std::max(max_seconds, run.wall_ms / 1000);
    max_megabytes = std::max(max_megabytes, static_cast<double>(run.bytes_copied) / kMiB);
  }
  SvgChart chart = MakeHalfWidthChart("Megabytes copied so far, over time");
  const double x_step = ComputeTickStep(max_seconds);
  for (int i = 0; i * x_step <= max_seconds; ++i) {
    chart.AddXTick(i * x_step / max_seconds, fmt::format("{:g}", i * x_step));
  }
  const double y_step = ComputeTickStep(max_megabytes);
  for (int i = 0; i * y_step <= max_megabytes; ++i) {
    chart.AddYTick(i * y_step / max_megabytes, fmt::format("{:g} MB", i * y_step));
  }
  chart.AddXAxisTitle("seconds");
  for (size_t i = 0; i < runs.size(); ++i) {
    std::vector<SvgChart::Point> points = {{0, 0}};
    double y = 0;
    for (const CollectionSummary& collection : runs[i].collections) {
      const double x = std::min(collection.start_ms, runs[i].wall_ms) / 1000 / max_seconds;
      points.push_back({x, y});
      y += static_cast<double>(collection.bytes_copied) / kMiB / max_megabytes;
      points.push_back({x, y});
    }
    points.push_back({runs[i].wall_ms / 1000 / max_seconds, y});
    chart.AddPolyline(points, GetRunColor(i), kRunStrokePixels);
  }
  return chart.ToTemplateData();
}

mustache::data BuildPauseDistributionChart(std::span<const CollectorRun> runs) {
  // The x axis runs from 10^min_exponent to 10^max_exponent milliseconds.
  int min_exponent = -1;
  int max_exponent = 0;
  for (const CollectorRun& run : runs) {
    for (const double pause_ms : GetSortedPausesMs(run)) {
      min_exponent = std::min(min_exponent, static_cast<int>(std::floor(std::log10(pause_ms))));
      max_exponent = std::max(max_exponent, static_cast<int>(std::ceil(std::log10(pause_ms))));
    }
  }
  const auto to_plot_x = [&](double pause_ms) {
    return (std::log10(pause_ms) - min_exponent) / (max_exponent - min_exponent);
  };
  SvgChart chart = MakeHalfWidthChart("The share of pauses up to each length");
  for (int exponent = min_exponent; exponent <= max_exponent; ++exponent) {
    const double tick_ms = std::pow(10, exponent);
    chart.AddXTick(to_plot_x(tick_ms), fmt::format("{:g}", tick_ms));
  }
  for (int percent = 0; percent <= 100; percent += 25) {
    chart.AddYTick(percent / 100.0, fmt::format("{}%", percent));
  }
  chart.AddXAxisTitle("pause, milliseconds");
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::vector<double> pauses_ms = GetSortedPausesMs(runs[i]);
    const double y_step = 1.0 / std::max<size_t>(pauses_ms.size(), 1);
    std::vector<SvgChart::Point> points;
    for (size_t rank = 0; rank < pauses_ms.size(); ++rank) {
      const double x = to_plot_x(pauses_ms[rank]);
      points.push_back({x, rank * y_step});
      points.push_back({x, (rank + 1) * y_step});
    }
    chart.AddPolyline(points, GetRunColor(i), kRunStrokePixels);
  }
  return chart.ToTemplateData();
}

}  // namespace lifeline::tools::html

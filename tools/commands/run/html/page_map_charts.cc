#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "lifeline/listener.h"
#include "tools/commands/run/html/charts.h"
#include "tools/commands/run/html/svg_chart.h"

namespace lifeline::tools::html {
namespace {

struct FateStyle {
  PageFate fate;
  const char* color;
  const char* name;
  const char* description;

  // The fate's encoding in PageMap::fates.
  char digit() const { return static_cast<char>('0' + static_cast<int>(fate)); }
};

// PageFate::kUnused has no style, so unused pages are left blank.
constexpr std::array kFateStyles = {
    FateStyle{PageFate::kEvacuated, "#e66101", "evacuated", "its live objects are copied out"},
    FateStyle{PageFate::kRemapped, "#92c5de", "remapped", "moved by the page table, with no copy"},
    FateStyle{PageFate::kKept, "#0571b0", "kept", "left where it is"},
    FateStyle{PageFate::kFreed, "#d9d9d9", "freed", "nothing on it is live"},
};

// A raster with more columns or rows than these would have cells smaller than a pixel.
constexpr size_t kMaxRasterColumns = 640;
constexpr size_t kMaxRasterRows = 160;
constexpr double kPageChartHeight = 212;
constexpr double kFateChartWidth = 700;

// Returns SVG path data with one horizontal segment for each run of `digit` in `row`.
std::string EncodeRunsAsPath(std::string_view row, size_t row_index, char digit) {
  std::string path_data;
  for (size_t begin = row.find(digit); begin != row.npos;) {
    const size_t end = std::min(row.find_first_not_of(digit, begin), row.size());
    path_data += fmt::format("M{} {}.5H{}", begin, row_index, end);
    begin = row.find(digit, end);
  }
  return path_data;
}

}  // namespace

size_t GetMaxPageCount(const CollectorRun& run) {
  size_t page_count = 0;
  for (const PageMap& map : run.page_maps) page_count = std::max(page_count, map.fates.size());
  return page_count;
}

mustache::data BuildPageFateLegend() {
  mustache::list entries;
  for (const FateStyle& style : kFateStyles) {
    entries.emplace_back(mustache::object{
        {"color", style.color}, {"text", fmt::format("{}: {}", style.name, style.description)}});
  }
  return {"entries", entries};
}

// If there are too many pages or collections, they are sampled at even intervals. They are not
// averaged, so every cell shows the fate of a real page.
mustache::data BuildPageFateChart(const CollectorRun& run) {
  const size_t page_count = GetMaxPageCount(run);
  const size_t map_count = run.page_maps.size();
  const size_t column_count = std::min(page_count, kMaxRasterColumns);
  const size_t row_count = std::min(map_count, kMaxRasterRows);
  std::array<SvgChart::RasterLayer, kFateStyles.size()> layers;
  for (size_t i = 0; i < layers.size(); ++i) layers[i].color = kFateStyles[i].color;
  for (size_t y = 0; y < row_count; ++y) {
    const std::string& fates = run.page_maps[y * map_count / row_count].fates;
    std::string row;
    for (size_t x = 0; x * page_count / column_count < fates.size(); ++x) {
      row += fates[x * page_count / column_count];
    }
    for (size_t i = 0; i < layers.size(); ++i) {
      layers[i].path_data += EncodeRunsAsPath(row, y, kFateStyles[i].digit());
    }
  }
  SvgChart chart("What became of each page under " + run.name, kFateChartWidth, kPageChartHeight,
                 {.left = 50, .right = 10, .top = 10, .bottom = 42});
  chart.AddRaster(column_count, row_count, layers);
  chart.AddLabel({0, 1}, "GC 1", "end", -6, 4);
  chart.AddLabel({0, 0}, std::to_string(map_count), "end", -6, -4);
  chart.AddLabel({0, 0}, "page 0", "start", 0, 12);
  chart.AddLabel({1, 0}, std::to_string(page_count), "end", 0, 12);
  chart.AddXAxisTitle("the heap's pages by address; a row for each collection, downwards");
  return chart.ToTemplateData();
}

mustache::data BuildPageSurvivalChart(const CollectorRun& run) {
  constexpr int kBinCount = 10;
  std::array<std::array<uint64_t, kFateStyles.size()>, kBinCount> page_counts = {};
  double total_pages = 0;
  for (const PageMap& map : run.page_maps) {
    for (size_t page = 0; page < map.fates.size(); ++page) {
      const auto style = std::ranges::find(kFateStyles, map.fates[page], &FateStyle::digit);
      if (style == kFateStyles.end()) continue;
      ++page_counts.at(map.survival[page] - '0')[style - kFateStyles.begin()];
      ++total_pages;
    }
  }
  SvgChart chart("How much of each page survives under " + run.name,
                 kPageWidth - kFateChartWidth - 20, kPageChartHeight,
                 {.left = 44, .right = 16, .top = 10, .bottom = 42});
  for (int percent = 0; percent <= 100; percent += 25) {
    chart.AddYTick(percent / 100.0, fmt::format("{}%", percent));
    chart.AddLabel({percent / 100.0, 0}, fmt::format("{}%", percent), "middle", 0, 12);
  }
  chart.AddXAxisTitle("share of pages, by how much of them is live");
  for (int bin = 0; bin < kBinCount; ++bin) {
    double y = 0;
    for (size_t i = 0; i < kFateStyles.size(); ++i) {
      if (page_counts[bin][i] == 0) continue;
      const double fraction = page_counts[bin][i] / total_pages;
      chart.AddBar({(bin + 0.05) / kBinCount, y}, 0.9 / kBinCount, fraction, kFateStyles[i].color,
                   fmt::format("{}-{}% live and {}: {:.1f}% of pages", 10 * bin, 10 * bin + 10,
                               kFateStyles[i].name, 100 * fraction));
      y += fraction;
    }
  }
  return chart.ToTemplateData();
}

}  // namespace lifeline::tools::html

#include "tools/commands/run/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "tools/commands/run/churn_range.h"
#include "tools/commands/run/diagnostics.h"

namespace lifeline::tools {
namespace {

constexpr double kMegabyte = kMiB;

struct MetricRow {
  const char* title;
  const char* key;
  double divisor;  // Converts the JSON value to the unit in `title`.
  int decimals;
};

// A row is shown only if the first report has its key.
constexpr MetricRow kMetricRows[] = {
    {"copied, MB", "bytes_copied", kMegabyte, 1},
    {"remapped, MB", "bytes_remapped", kMegabyte, 1},
    {"kept in place, MB", "bytes_kept", kMegabyte, 1},
    {"collections", "gc_count", 1, 0},
    {"GC CPU, ms", "gc_cpu_ms", 1, 1},
    {"stall, ms", "stall_ms", 1, 1},
    {"pause p99, ms", "pause_p99_ms", 1, 2},
    {"pause max, ms", "pause_max_ms", 1, 2},
    {"process CPU, ms", "cpu_ms", 1, 0},
    {"wall time, ms", "wall_ms", 1, 0},
    {"peak RSS, MB", "peak_rss_bytes", kMegabyte, 1},
    {"frame p90, ms", "frame_p90_ms", 1, 2},
    {"frame max, ms", "frame_max_ms", 1, 2},
    {"read p99.99, us", "read_p9999_us", 1, 1},
    {"live bytes error, %", "live_bytes_error", 0.01, 2},
};

double GetNumber(const Report& report, const char* key) { return report.at(key).get<double>(); }
std::string GetString(const Report& report, const char* key) { return report.at(key); }

std::vector<html::TableCell> BuildStringRow(const Report& reports, const char* key) {
  std::vector<html::TableCell> cells = {{key}};
  for (const Report& report : reports) cells.push_back({GetString(report, key)});
  return cells;
}

std::vector<html::TableCell> BuildMetricRow(const Report& reports, const MetricRow& row) {
  const double baseline = GetNumber(reports.front(), row.key);
  std::vector<html::TableCell> cells = {{row.title}};
  for (const Report& report : reports) {
    const double value = GetNumber(report, row.key);
    cells.push_back({fmt::format("{:.{}f}", value / row.divisor, row.decimals)});
    if (&report == &reports.front()) continue;
    cells.back().ratio = baseline == 0 ? "-" : fmt::format("{:.2f}x", value / baseline);
  }
  return cells;
}

std::string FormatCell(const html::TableCell& cell) {
  return cell.ratio.empty() ? cell.value : fmt::format("{} {:>6}", cell.value, cell.ratio);
}

// Returns one line for each row. The first column is left-aligned and the others are right-aligned.
std::vector<std::string> AlignColumns(const std::vector<std::vector<html::TableCell>>& rows) {
  constexpr size_t kColumnGap = 3;
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows) width = std::max(width, FormatCell(row[column]).size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string text = FormatCell(rows[i][column]);
      lines[i] += column == 0 ? fmt::format("{:<{}}", text, width)
                              : fmt::format("{:>{}}", text, width + kColumnGap);
    }
  }
  return lines;
}

}  // namespace

std::string FormatHeading(const Report& report) {
  return fmt::format("{}{}: {:.1f} MB live, {:.0f} MB allocated, {:.1f} MB heap, {} KB pages",
                     fmt::join(report.at("inputs").get<std::vector<std::string>>(), " + "),
                     report.at("synthetic").get<bool>() ? " (synthetic)"
                     : report.contains("churn")         ? " (modelled)"
                                                        : "",
                     GetNumber(report, "peak_live_bytes") / kMegabyte,
                     GetNumber(report, "allocated_bytes") / kMegabyte,
                     GetNumber(report, "heap_limit_bytes") / kMegabyte,
                     GetNumber(report, "page_size") / kKiB);
}

std::vector<std::vector<html::TableCell>> BuildTableRows(const Report& reports) {
  std::vector<std::vector<html::TableCell>> rows = {BuildStringRow(reports, "collector"),
                                                    BuildStringRow(reports, "mover")};
  for (const MetricRow& row : kMetricRows) {
    if (reports.front().contains(row.key)) rows.push_back(BuildMetricRow(reports, row));
  }
  return rows;
}

std::string FormatTextReport(const Report& reports) {
  const Report& first = reports.front();
  const std::vector<std::string> lines = AlignColumns(BuildTableRows(reports));
  const std::string ratio_note =
      reports.size() > 1 ? fmt::format("Ratios are to {}. ", GetString(first, "collector")) : "";
  return fmt::format("{}\n\n{}\n\n{}Checksum {}\n{}{}", FormatHeading(first),
                     fmt::join(lines, "\n"), ratio_note, GetString(first, "checksum"),
                     FormatChurnRange(reports), FormatAllocations(first));
}

}  // namespace lifeline::tools

#include "tools/commands/inspect/graph_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "lifeline/byte_size.h"

namespace lifeline::tools {
namespace {

using Json = nlohmann::ordered_json;

template <typename Row>
std::span<const Row> GetFirstRows(const std::vector<Row>& rows, size_t count) {
  return {rows.data(), std::min(count, rows.size())};
}

void PrintTrees(std::string_view title, std::span<const TreeGroup> rows, uint64_t all_bytes) {
  fmt::print("\n{:>9} {:>6} {:>11} {:>11}  {}\n", "bytes", "share", "objects", "trees", title);
  for (const auto& [name, trees, contents] : rows) {
    fmt::print("{:>9} {:>5.1f}% {:>11} {:>11}  {}\n", FormatByteSize(contents.bytes),
               ComputePercent(contents.bytes, all_bytes), contents.objects, trees,
               MakePrintable(name));
  }
}

void PrintDegrees(const GraphSummary& summary) {
  fmt::print("\n{:>9} {:>6} {:>6}  of reachable objects\n", "degree", "in", "out");
  for (size_t i = 0; i < GraphSummary::kDegreeBounds.size(); ++i) {
    fmt::print("{:>9} {:>5.1f}% {:>5.1f}%\n", FormatBucketName(GraphSummary::kDegreeBounds, i),
               ComputePercent(summary.in_degrees[i], summary.reachable.objects),
               ComputePercent(summary.out_degrees[i], summary.reachable.objects));
  }
}

Json ToJson(const std::vector<TreeGroup>& rows) {
  Json list = Json::array();
  for (const auto& [name, trees, contents] : rows) {
    list.push_back({{"name", name},
                    {"trees", trees},
                    {"objects", contents.objects},
                    {"bytes", contents.bytes}});
  }
  return list;
}

Json ToJson(const GraphSummary::DegreeCounts& counts) {
  Json object;
  for (size_t i = 0; i < counts.size(); ++i)
    object[FormatBucketName(GraphSummary::kDegreeBounds, i)] = counts[i];
  return object;
}

}  // namespace

double ComputePercent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100.0 * part / whole;
}

std::string FormatBucketName(std::span<const uint32_t> lower_bounds, size_t bucket) {
  if (bucket + 1 == lower_bounds.size()) return fmt::format("{}+", lower_bounds[bucket]);
  const uint32_t upper_bound = lower_bounds[bucket + 1] - 1;
  return upper_bound == lower_bounds[bucket]
             ? std::to_string(upper_bound)
             : fmt::format("{}-{}", lower_bounds[bucket], upper_bound);
}

void PrintTotals(std::string_view title, std::span<const NamedTotals> rows, uint64_t all_bytes) {
  fmt::print("\n{:>9} {:>6} {:>11}  {}\n", "bytes", "share", "objects", title);
  for (const auto& [name, totals] : rows) {
    fmt::print("{:>9} {:>5.1f}% {:>11}  {}\n", FormatByteSize(totals.bytes),
               ComputePercent(totals.bytes, all_bytes), totals.objects, MakePrintable(name));
  }
}

Json ToJson(const std::vector<NamedTotals>& rows) {
  Json list = Json::array();
  for (const auto& [name, totals] : rows) {
    list.push_back({{"name", name}, {"objects", totals.objects}, {"bytes", totals.bytes}});
  }
  return list;
}

void PrintSummary(const GraphSummary& summary, size_t top) {
  fmt::print("{} objects in {}, with {} references; {} objects in {} are strongly reachable\n",
             summary.all.objects, FormatByteSize(summary.all.bytes), summary.references,
             summary.reachable.objects, FormatByteSize(summary.reachable.bytes));
  if (summary.spaces.size() > 1) PrintTotals("heap", summary.spaces, summary.all.bytes);
  PrintTotals("class", GetFirstRows(summary.classes, top), summary.all.bytes);
  PrintDegrees(summary);
  PrintTrees("ownership trees, by size", summary.trees_by_size, summary.reachable.bytes);
  PrintTrees("ownership trees, by head", GetFirstRows(summary.trees_by_head, top),
             summary.reachable.bytes);
}

Json ToJson(const GraphSummary& summary) {
  return {{"objects", summary.all.objects},
          {"bytes", summary.all.bytes},
          {"references", summary.references},
          {"reachable_objects", summary.reachable.objects},
          {"reachable_bytes", summary.reachable.bytes},
          {"heaps", ToJson(summary.spaces)},
          {"in_degree", ToJson(summary.in_degrees)},
          {"out_degree", ToJson(summary.out_degrees)},
          {"trees_by_size", ToJson(summary.trees_by_size)},
          {"trees_by_head", ToJson(summary.trees_by_head)},
          {"classes_by_bytes", ToJson(summary.classes)}};
}

void PrintJson(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

}  // namespace lifeline::tools

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "lifeline/byte_size.h"
#include "tools/commands/inspect/graph_report.h"
#include "tools/commands/inspect/inspect.h"
#include "tools/commands/inspect/trace_statistics.h"

namespace lifeline::tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint8_t kMaxLayers = 5;

std::vector<NamedTotals> BuildLifetimeRows(const TraceStatistics& trace) {
  std::vector<NamedTotals> rows;
  ObjectTotals survivors = trace.allocated;
  for (size_t i = 0; i < trace.lifetimes.size(); ++i) {
    rows.push_back({FormatBucketName(TraceStatistics::kAgeBounds, i), trace.lifetimes[i]});
    survivors.objects -= trace.lifetimes[i].objects;
    survivors.bytes -= trace.lifetimes[i].bytes;
  }
  rows.push_back({"to the end", survivors});
  return rows;
}

Json ToJson(const Cohort& cohort) {
  Json partitions;
  for (uint8_t layers = 1; layers <= kMaxLayers; ++layers) {
    const Cohort::Partition partition = cohort.ComputePartition(layers);
    Json sizes = Json::array();
    uint64_t count = 0;
    for (const auto& [bound, totals] : partition.subgraphs) {
      sizes.push_back(
          {{"max_bytes", bound}, {"subgraphs", totals.objects}, {"bytes", totals.bytes}});
      count += totals.objects;
    }
    partitions.push_back({{"layers", layers},
                          {"cut_edges", partition.cut_edges},
                          {"count", count},
                          {"by_size", sizes}});
  }
  const Cohort::Changes changes = cohort.CountChanges();
  return {
      {"window_bytes", cohort.window_bytes()},
      {"objects", cohort.size()},
      {"objects_unchanged", changes.unchanged},
      {"objects_changed", changes.changed},
      {"objects_without_references", changes.without_references},
      {"lifetime_gaps", {{"unchanged", changes.unchanged_gaps}, {"changed", changes.changed_gaps}}},
      {"subgraphs", partitions}};
}

Json ToJson(const TraceStatistics& trace) {
  const trace::Header& header = trace.header();
  Json report = {{"format", "trace"},
                 {"events", header.event_count},
                 {"slots", header.slot_count},
                 {"peak_live_bytes", header.peak_live_bytes},
                 {"allocated_objects", trace.allocated.objects},
                 {"allocated_bytes", trace.allocated.bytes},
                 {"classes", trace.peak.class_objects}};
  report.update(ToJson(trace.peak));
  report["classes_by_allocated_bytes"] = ToJson(trace.allocated_by_class);
  report["lifetimes"] = ToJson(BuildLifetimeRows(trace));
  report["mutation"] = {{"stores", trace.stores},
                        {"overwrites", trace.overwrites},
                        {"overwritten_objects", trace.overwritten_objects}};
  report["cohort"] = ToJson(*trace.cohort);
  for (const auto& [allocated, recorded, replayed] : trace.snapshots) {
    report["snapshots"].push_back({{"allocated_bytes", allocated},
                                   {"recorded_live_bytes", recorded},
                                   {"replayed_live_bytes", replayed}});
  }
  return report;
}

void PrintGaps(const char* kind, const Cohort::GapCounts& gaps) {
  const uint64_t edges = std::reduce(gaps.begin(), gaps.end());
  const uint64_t distant_edges = std::reduce(gaps.begin() + Cohort::kGapBins / 2, gaps.end());
  fmt::print("{:>9} {:>11.1f}% {:>11.1f}%  {}\n", edges, ComputePercent(gaps[0], edges),
             ComputePercent(distant_edges, edges), kind);
}

void PrintCohort(const Cohort& cohort) {
  const Cohort::Changes changes = cohort.CountChanges();
  fmt::print(
      "\nOf the {} objects live a quarter of the way in, followed for {} of allocation, {} have an "
      "edge changed, {} have none changed, and {} have no edges\n",
      cohort.size(), FormatByteSize(cohort.window_bytes()), changes.changed, changes.unchanged,
      changes.without_references);
  fmt::print("\n{:>9} {:>12} {:>12}  time between the deaths of an edge's ends, of that window\n",
             "edges", "under 5%", "50% or more");
  PrintGaps("unchanged", changes.unchanged_gaps);
  PrintGaps("changed", changes.changed_gaps);
  fmt::print("\n{:>9} {:>12} {:>12}  edges are cut after\n", "cuts", "subgraphs", "over 4KB");
  for (uint8_t layers = 1; layers <= kMaxLayers; ++layers) {
    const Cohort::Partition partition = cohort.ComputePartition(layers);
    ObjectTotals all, large;
    for (const auto& [bound, totals] : partition.subgraphs) {
      all.Add(totals);
      if (bound > 4 * kKiB) large.Add(totals);
    }
    fmt::print("{:>9} {:>12} {:>12}  {} overwrite{}\n", partition.cut_edges, all.objects,
               large.objects, layers, layers == 1 ? "" : "s");
  }
}

void PrintTrace(const TraceStatistics& trace, size_t top) {
  const trace::Header& header = trace.header();
  double max_error_percent = 0;
  for (const auto& [allocated, recorded, replayed] : trace.snapshots) {
    max_error_percent = std::max(
        max_error_percent,
        ComputePercent(std::max(recorded, replayed) - std::min(recorded, replayed), recorded));
  }
  fmt::print("A trace of {} events over {} slots; sizes are those of ART's layout\n",
             header.event_count, header.slot_count);
  fmt::print("Replayed live bytes are within {:.2f}% of the recording's at its {} snapshots\n",
             max_error_percent, header.snapshot_count);
  fmt::print("\nAt its peak, with {} classes: ", trace.peak.class_objects);
  PrintSummary(trace.peak, top);

  fmt::print("\nAfter the starting heap: {} objects allocated in {}\n", trace.allocated.objects,
             FormatByteSize(trace.allocated.bytes));
  const std::span classes = trace.allocated_by_class;
  PrintTotals("class", classes.first(std::min(top, classes.size())), trace.allocated.bytes);
  PrintTotals("snapshots survived", BuildLifetimeRows(trace), trace.allocated.bytes);
  fmt::print(
      "\n{} stores, of which {:.1f}% overwrite a reference; {:.1f}% of those objects never have "
      "one overwritten\n",
      trace.stores, ComputePercent(trace.overwrites, trace.stores),
      100 - ComputePercent(trace.overwritten_objects, trace.allocated.objects));
  PrintCohort(*trace.cohort);
}

}  // namespace

void InspectTrace(const InspectOptions& options) {
  const TraceStatistics trace(options.path);
  options.json ? PrintJson(ToJson(trace)) : PrintTrace(trace, options.top);
}

}  // namespace lifeline::tools

#include "tools/commands/run/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <vector>

#include "tools/commands/run/diagnostics.h"
#include "tools/commands/run/html_report.h"
#include "tools/commands/run/inputs.h"
#include "tools/harness/graph_digest.h"
#include "tools/harness/measurement.h"
#include "tools/inputs/churn/churn.h"

namespace lifeline::tools {
namespace {

double ToMilliseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

// Uses the nearest-rank method, so the result is a duration that was observed. It sorts
// `nanoseconds`.
double ComputePercentileMs(std::vector<uint64_t>& nanoseconds, size_t percent) {
  if (nanoseconds.empty()) return 0;
  std::ranges::sort(nanoseconds);
  return ToMilliseconds(nanoseconds[(nanoseconds.size() * percent + 99) / 100 - 1]);
}

void AddCounters(const Statistics& statistics, Report& report) {
  for (const Counter& counter : kCounters) report[counter.name] = statistics.*counter.member;
  report["gc_cpu_ms"] = ToMilliseconds(statistics.gc_cpu_ns());
  report["stall_ms"] = ToMilliseconds(statistics.stall_ns());
}

void AddPauses(const Measurement& measurement, Report& report) {
  std::vector<uint64_t> pauses_ns;
  for (const CollectionRecord& collection : measurement.collections) {
    for (const PhaseRecord& phase : collection.phases) {
      if (phase.pause) pauses_ns.push_back(phase.duration_ns);
    }
  }
  report["pause_count"] = pauses_ns.size();
  report["pause_p50_ms"] = ComputePercentileMs(pauses_ns, 50);
  report["pause_p99_ms"] = ComputePercentileMs(pauses_ns, 99);
  report["pause_max_ms"] = ComputePercentileMs(pauses_ns, 100);
}

// Returns the upper edge of the histogram bin that contains the quantile `fraction` of the
// latencies of all sampled reads.
double ComputeReadPercentileUs(std::span<const FrameRecord> frames, double fraction) {
  std::array<uint64_t, FrameRecord{}.read_latency_histogram.size()> counts = {};
  for (const FrameRecord& frame : frames) {
    std::ranges::transform(counts, frame.read_latency_histogram, counts.begin(), std::plus());
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const auto rank = static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(counts.back())));
  const auto bin = std::ranges::lower_bound(counts, rank) - counts.begin();
  return std::exp2(static_cast<double>(bin) / FrameRecord::kBinsPerDoubling) / 1000;
}

void AddFrames(std::span<const FrameRecord> frames, Report& report) {
  std::vector<uint64_t> durations_ns;
  for (const FrameRecord& frame : frames) durations_ns.push_back(frame.duration_ns);
  report["frame_count"] = frames.size();
  for (const int percent : {50, 90, 99}) {
    report[fmt::format("frame_p{}_ms", percent)] = ComputePercentileMs(durations_ns, percent);
  }
  report["frame_max_ms"] = ComputePercentileMs(durations_ns, 100);
  report["read_p50_us"] = ComputeReadPercentileUs(frames, 0.5);
  report["read_p9999_us"] = ComputeReadPercentileUs(frames, 0.9999);
  report["read_max_us"] = ComputeReadPercentileUs(frames, 1);
}

WorkerResult MergeWorkerResults(std::span<const WorkerResult> results) {
  WorkerResult total;
  for (const WorkerResult& result : results) {
    total.allocated_bytes += result.allocated_bytes;
    total.checksum = ExtendChecksum(total.checksum, result.checksum);
    total.final_live_bytes += result.final_live_bytes;
    total.locality += result.locality;
    total.event_count += result.event_count;
    total.live_bytes_error = std::max(total.live_bytes_error, result.live_bytes_error);
    total.frames.insert(total.frames.end(), result.frames.begin(), result.frames.end());
  }
  return total;
}

Report DescribeCollection(const MeasuredCollection& record, uint64_t start_ns) {
  Report cycle = {{"cause", NameOf(record.cause)},
                  {"full", record.full},
                  {"aligning", record.aligning},
                  {"start_ms", ToMilliseconds(record.start_ns - start_ns)},
                  {"duration_ms", ToMilliseconds(record.duration_ns)},
                  {"allocated_bytes", record.allocated_bytes},
                  {"live_bytes", record.live_bytes},
                  {"mature_bytes", record.mature_bytes},
                  {"used_bytes", record.used_bytes}};
  AddCounters(record.counts, cycle);
  Report& phases = cycle["phases"] = Report::array();
  for (const PhaseRecord& phase : record.phases) {
    phases.push_back({{"name", NameOf(phase.phase)},
                      {"pause", phase.pause},
                      {"start_ms", ToMilliseconds(phase.start_ns - start_ns)},
                      {"duration_ms", ToMilliseconds(phase.duration_ns)}});
  }
  return cycle;
}

void AddHistograms(const CollectionDetail& detail, Report& cycle) {
  std::array<uint64_t, 101> page_counts = {};
  for (const PageRecord& page : detail.pages) {
    if (page.fate == PageFate::kUnused) continue;
    // The percentage is rounded up, so bin 0 counts only pages with no live bytes.
    ++page_counts[std::min<size_t>(100,
                                   (100 * size_t{page.live_bytes} + PageSize() - 1) / PageSize())];
  }
  std::array<uint64_t, 32> subgraph_counts = {};
  for (const uint32_t bytes : detail.subgraph_bytes) {
    ++subgraph_counts[std::bit_width(bytes | 1) - 1];
  }
  cycle["pages_by_live_percent"] = page_counts;
  cycle["movements_by_log2_bytes"] = detail.movement_sizes;
  cycle["subgraphs_by_log2_bytes"] = subgraph_counts;
  AddPageMap(detail, cycle);
}

void AddCycles(const Measurement& measurement, std::span<const FrameRecord> frames,
               bool include_histograms, Report& report) {
  Report& cycles = report["cycles"] = Report::array();
  for (const MeasuredCollection& record : measurement.collections) {
    cycles.push_back(DescribeCollection(record, measurement.start_ns));
    if (include_histograms) AddHistograms(record.detail, cycles.back());
  }
  for (const FrameRecord& frame : frames) {
    report["frames"].push_back({{"start_ms", ToMilliseconds(frame.start_ns - measurement.start_ns)},
                                {"duration_ms", ToMilliseconds(frame.duration_ns)},
                                {"reads", frame.read_latency_histogram}});
  }
}

void AddMeasurement(const Measurement& measurement, const RunRequest& request, Report& report) {
  const WorkerResult total = MergeWorkerResults(measurement.worker_results);
  report["final_live_bytes"] = total.final_live_bytes;
  report["final_live_objects"] = total.locality.object_count;
  report["walk_cache_misses"] = total.locality.cache_misses;
  report["walk_tlb_misses"] = total.locality.tlb_misses;
  report["allocated_bytes"] = total.allocated_bytes;
  if (total.event_count > 0) report["events"] = total.event_count;
  if (total.live_bytes_error) report["live_bytes_error"] = *total.live_bytes_error;
  AddCounters(measurement.statistics, report);
  AddPauses(measurement, report);
  report["cpu_ms"] = ToMilliseconds(measurement.cpu_ns);
  report["wall_ms"] = ToMilliseconds(measurement.wall_ns);
  report["peak_rss_bytes"] = measurement.peak_rss_bytes;
  report["checksum"] = fmt::format("{:016x}", total.checksum);
  if (!total.frames.empty()) AddFrames(total.frames, report);
  if (request.include_cycles)
    AddCycles(measurement, total.frames, request.include_histograms, report);
}

AllocationLimits GetAllocationLimits(const Input& input, const RunRequest& request) {
  const AllocationLimits defaults = input.default_limits();
  // Throttling changes no count in a deterministic run, so by default such a run is not throttled.
  const uint64_t default_rate =
      request.options.deterministic ? kUnlimited : defaults.bytes_per_second;
  return {request.bytes_per_second.value_or(default_rate),
          request.length_bytes.value_or(defaults.total_bytes)};
}

}  // namespace

Report MeasureRequest(const RunRequest& request) {
  RunDiagnostics diagnostics(request.diagnostics);
  std::vector<std::unique_ptr<Input>> inputs;
  std::vector<WorkerTask> tasks;
  uint64_t peak_live_bytes = 0;
  for (const std::string& name : request.inputs) {
    const Input& input = *inputs.emplace_back(OpenInput(name, request));
    tasks.insert(tasks.end(), request.thread_count, {&input, GetAllocationLimits(input, request)});
    peak_live_bytes += request.thread_count * input.peak_live_bytes();
  }
  Options options = request.options;
  if (request.heap_size) options.heap_limit = request.heap_size->ComputeLimitBytes(peak_live_bytes);
  Heap heap(options);
  for (const auto& input : inputs) input->DefineClasses(heap);

  Report report = {{"inputs", request.inputs},
                   {"synthetic", std::ranges::any_of(request.inputs, IsWorkload)},
                   {"collector", heap.options().collector},
                   {"mover", heap.mover().name},
                   {"page_size", PageSize()},
                   {"threads", tasks.size()},
                   {"deterministic", options.deterministic},
                   {"heap_limit_bytes", heap.usage().limit_bytes},
                   {"peak_live_bytes", peak_live_bytes}};
  for (const auto& input : inputs) {
    if (const std::optional<double> fraction = input->replaceable_share()) {
      report.update({{"modelled", true},
                     {"churn", request.churn_model->name},
                     {"replaceable_share", *fraction}});
    }
  }
  try {
    AddMeasurement(MeasureTasks(heap, tasks, diagnostics, request.include_histograms), request,
                   report);
  } catch (const OutOfMemoryError& error) {
    throw Error(
        fmt::format("out of memory: a heap limit of {} is too small for {} with a peak live size "
                    "of {}; raise --heap ({})",
                    FormatByteSize(heap.usage().limit_bytes), options.collector,
                    FormatByteSize(peak_live_bytes), error.what()));
  }
  diagnostics.CommitResults(report);
  return report;
}

std::string ToJsonText(const Report& report) {
  return report.dump(-1, ' ', false, Report::error_handler_t::replace);
}

}  // namespace lifeline::tools

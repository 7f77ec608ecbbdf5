#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lifeline/options.h"

namespace lifeline::tools {

// A heap limit, in bytes or as a multiple of the input's peak live bytes.
class HeapSize {
 public:
  // Parses a multiple, such as "2x" or "1.25 X", or a size. Throws UsageError if `text` is neither,
  // or if the size is outside the range of heap limits.
  static HeapSize Parse(std::string_view text);
  static HeapSize FromBytes(uint64_t bytes) { return {bytes, 0}; }
  static HeapSize FromLiveMultiple(double live_multiple) { return {0, live_multiple}; }

  // A multiple that gives less than kMinHeapLimit is raised to it. Throws UsageError if it gives
  // more than kMaxHeapLimit.
  uint64_t ComputeLimitBytes(uint64_t peak_live_bytes) const;

 private:
  HeapSize(uint64_t bytes, double live_multiple) : bytes_(bytes), live_multiple_(live_multiple) {}

  uint64_t bytes_;
  double live_multiple_;  // 0 if the limit is `bytes_`.
};

// Parses "200M" or "200 MB/s" as bytes a second, and "max" as kUnlimited. Throws UsageError.
uint64_t ParseRate(std::string_view text);

struct ChurnModel;
struct ChurnPlan;

struct DiagnosticsRequest {
  bool log_gc = false;
  bool timings = false;
  bool sample_allocations = false;
  std::string trace_path;
  std::string heap_dump_path;
};

// The arguments of `lifeline run` and `lifeline compare`.
struct RunRequest {
  std::vector<std::string> inputs;
  // A fixed limit gives every collector the same memory and the same trigger.
  Options options = {.adaptive_sizing = false};
  // Empty if the user set the limit in `options` instead.
  std::optional<HeapSize> heap_size = HeapSize::FromLiveMultiple(2);
  // These two override each input's AllocationLimits.
  std::optional<uint64_t> bytes_per_second;
  std::optional<uint64_t> length_bytes;
  double scale = 1;
  uint32_t thread_count = 1;  // For each input.
  bool include_cycles = false;
  bool include_histograms = false;
  bool print_json = false;
  // The model for heap dumps. If it is null, every model is run in turn.
  const ChurnModel* churn_model = nullptr;
  // The plan of each input that is a heap dump, keyed by its path. LoadChurnPlans fills it in.
  std::map<std::string, std::shared_ptr<const ChurnPlan>> churn_plans;
  DiagnosticsRequest diagnostics;
  std::string html_path;
};

}  // namespace lifeline::tools

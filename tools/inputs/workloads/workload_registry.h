#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "tools/harness/input.h"

namespace lifeline::workloads {

inline constexpr double kMinScale = 0.01;
inline constexpr double kMaxScale = 128;

// A built-in workload. All of them are synthetic.
struct WorkloadInfo {
  std::string_view name;
  // Creates the workload, with its default live size multiplied by `scale`.
  std::unique_ptr<tools::Input> (*make)(double scale);
};

std::span<const WorkloadInfo> GetWorkloads();

}  // namespace lifeline::workloads

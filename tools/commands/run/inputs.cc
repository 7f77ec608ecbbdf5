#include "tools/commands/run/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "tools/formats/hprof/dump.h"
#include "tools/inputs/churn/churn.h"
#include "tools/inputs/replay/replay.h"
#include "tools/inputs/workloads/workload_registry.h"

namespace lifeline::tools {
namespace {

const workloads::WorkloadInfo* FindWorkload(const std::string& name) {
  const auto all_workloads = workloads::GetWorkloads();
  const auto found = std::ranges::find(all_workloads, name, &workloads::WorkloadInfo::name);
  return found == all_workloads.end() ? nullptr : &*found;
}

}  // namespace

bool IsWorkload(const std::string& name) { return FindWorkload(name) != nullptr; }

bool IsHeapDump(const std::string& name) { return !IsWorkload(name) && hprof::IsDump(name); }

RunRequest LoadChurnPlans(RunRequest request) {
  for (const std::string& name : request.inputs) {
    if (request.churn_plans.contains(name) || !IsHeapDump(name)) continue;
    request.churn_plans[name] = std::make_shared<ChurnPlan>(hprof::ReadDump(name).graph);
  }
  return request;
}

std::string FormatWorkloadNames() {
  std::string names;
  for (const auto& workload : workloads::GetWorkloads()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", workload.name);
  }
  return names;
}

std::unique_ptr<Input> OpenInput(const std::string& name, const RunRequest& request) {
  if (const auto* workload = FindWorkload(name)) return workload->make(request.scale);
  std::error_code error;
  if (!std::filesystem::exists(name, error) && !error) {
    throw Error(
        fmt::format("{}: no such file or workload; give a trace from `lifeline record`, an HPROF "
                    "dump, or one of {}",
                    name, FormatWorkloadNames()));
  }
  if (request.churn_plans.contains(name))
    return MakeChurnInput(*request.churn_plans.at(name), *request.churn_model);
  return replay::OpenTrace(name);
}

}  // namespace lifeline::tools

#include "tools/commands/run/run.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "lifeline/heap.h"
#include "tools/commands/run/churn_range.h"
#include "tools/commands/run/inputs.h"
#include "tools/commands/run/report.h"
#include "tools/commands/run/table.h"

namespace lifeline::tools {

void RunCollector(const RunRequest& request) {
  const Report report = MeasureOverChurnModels(LoadChurnPlans(request), MeasureRequest);
  fmt::print("{}", request.print_json ? ToJsonText(report) + "\n"
                                      : FormatTextReport(Report::array({report})));
}

void PrintMoverDiagnosis(bool print_json) {
  utsname system{};
  uname(&system);
  const std::string kernel = fmt::format("{} {}", system.release, system.machine);
  const MoverChoice mover = ProbeMover();
  if (print_json) {
    const Report report = {{"kernel", kernel},
                           {"page_size", PageSize()},
                           {"mover", mover.name},
                           {"reason", mover.reason}};
    fmt::print("{}\n", ToJsonText(report));
  } else {
    fmt::print("kernel     {}\npage size  {}\nmover      {}\nreason     {}\n", kernel, PageSize(),
               mover.name, mover.reason);
  }
}

}  // namespace lifeline::tools

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "lifeline/error.h"
#include "tools/commands/run/churn_range.h"
#include "tools/commands/run/exit_status.h"
#include "tools/commands/run/html_report.h"
#include "tools/commands/run/inputs.h"
#include "tools/commands/run/report.h"
#include "tools/commands/run/run.h"
#include "tools/commands/run/table.h"
#include "tools/inputs/churn/churn.h"
#include "tools/support/output_file.h"
#include "tools/support/subprocess.h"

namespace lifeline::tools {
namespace {

// Measures the request and writes the report, or else the error message, to `output_fd`. Returns
// the child's exit status.
int RunChildProcess(const RunRequest& request, int output_fd) {
  int exit_status = kExitSuccess;
  std::string output;
  try {
    output = ToJsonText(MeasureRequest(request));
  } catch (const std::exception& error) {
    output = error.what();
    exit_status = GetExitStatus(error);
  }
  return dprintf(output_fd, "%s", output.c_str()) < 0 ? kExitFailure : exit_status;
}

// The calling process has created no heap and started no thread, so the child inherits only the
// churn plans.
Report MeasureInChildProcess(const RunRequest& request) {
  Subprocess child([&](int output_fd) { return RunChildProcess(request, output_fd); },
                   {.kill_on_parent_exit = true});
  const std::string output = child.ReadOutput();
  const int wait_status = child.Wait();
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    throw Error(
        fmt::format("the process that ran collector {0} was killed by signal {1} ({2}); use "
                    "`lifeline run --collector {0}` to repeat that run alone",
                    request.options.collector, signal, strsignal(signal)));
  }
  if (WEXITSTATUS(wait_status) == kExitUsageError) throw UsageError(output);
  if (WEXITSTATUS(wait_status) != kExitSuccess) throw Error(output);
  return Report::parse(output);
}

// A status line on standard error, which the destructor erases. It is shown only on a terminal.
class ProgressLine {
 public:
  ~ProgressLine() { SetText(""); }
  void SetText(const std::string& text) const {
    if (is_terminal_) std::fprintf(stderr, "\r\x1b[K%s", text.c_str());
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

void ValidateCollectorNames(std::span<const std::string> collectors) {
  for (const std::string& collector : collectors) {
    if (std::ranges::count(Collectors(), collector, &CollectorInfo::name) > 0) continue;
    throw UsageError(fmt::format(
        "--collectors: unknown collector '{}'; `lifeline compare --help` lists the names",
        collector));
  }
}

Report MeasureEachCollector(RunRequest request, std::span<const std::string> collectors) {
  const ProgressLine progress;
  Report reports = Report::array();
  for (const std::string& collector : collectors) {
    progress.SetText(
        fmt::format("{} ({} of {})", collector, reports.size() + 1, collectors.size()));
    request.options.collector = collector;
    reports.push_back(MeasureOverChurnModels(request, MeasureInChildProcess));
  }
  return reports;
}

// Recording page maps slows collections, so they come from a second run of each collector, and the
// times come from `reports`.
void WriteHtmlPage(RunRequest request, std::span<const std::string> collectors,
                   const Report& reports, OutputFile& html_file) {
  request.include_cycles = request.include_histograms = true;
  if (request.churn_model == nullptr) request.churn_model = &kPrimaryChurnModel;
  html_file.Write(FormatHtmlReport(reports, MeasureEachCollector(request, collectors)));
  html_file.Commit();
}

}  // namespace

void CompareCollectors(const RunRequest& request, std::span<const std::string> collectors) {
  ValidateCollectorNames(collectors);
  std::optional<OutputFile> html_file;
  if (!request.html_path.empty()) html_file.emplace(request.html_path);
  RunRequest timed_request = LoadChurnPlans(request);
  timed_request.include_cycles = request.include_cycles || html_file;
  Report reports = MeasureEachCollector(timed_request, collectors);
  for (size_t i = 1; i < reports.size(); ++i) {
    if (ConcatenateChecksums(reports[i]) == ConcatenateChecksums(reports[0])) continue;
    throw Error(
        fmt::format("collectors {} and {} ended with different checksums, so one of them corrupted "
                    "the heap; run each with --verify to find out which",
                    collectors[0], collectors[i]));
  }
  if (html_file) WriteHtmlPage(timed_request, collectors, reports, *html_file);
  for (Report& report : reports) {
    if (request.include_cycles) break;
    report.erase("cycles");
    report.erase("frames");
  }
  fmt::print("{}", request.print_json ? ToJsonText(reports) + "\n" : FormatTextReport(reports));
}

}  // namespace lifeline::tools

#pragma once

#include <optional>
#include <vector>

#include "lifeline/diagnostics.h"
#include "lifeline/heap.h"
#include "tools/commands/run/report.h"
#include "tools/commands/run/run_request.h"
#include "tools/harness/measurement.h"
#include "tools/support/output_stream.h"

namespace lifeline::tools {

// Runs the diagnostics that the user requested. Like the report, they cover only the measured
// interval. This object must outlive the heap.
class RunDiagnostics : public MeasurementObserver {
 public:
  // Opens the output files immediately, so that a bad path fails before the run starts.
  explicit RunDiagnostics(const DiagnosticsRequest& request);

  void OnMeasurementStart(Heap& heap) override;
  void OnMeasurementEnd(Heap& heap) override;
  // Commits the output files, prints the timings, and adds the allocation samples to `report`.
  void CommitResults(Report& report);

 private:
  void PrintTimings() const;

  std::optional<OutputStream> trace_file_;
  std::optional<OutputStream> dump_file_;
  std::optional<GcLog> log_;
  std::optional<GcTimings> timings_;
  std::optional<SigquitCatcher> sigquit_catcher_;
  std::optional<ChromeTrace> trace_;
  std::optional<AllocationProfile> profile_;
  std::vector<Listener*> listeners_;
};

// Formats the report's allocation samples as a table, or returns an empty string if it has none.
std::string FormatAllocations(const Report& report);

}  // namespace lifeline::tools

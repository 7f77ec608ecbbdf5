#include "tools/commands/run/diagnostics.h"

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "tools/support/printable.h"

namespace lifeline::tools {

RunDiagnostics::RunDiagnostics(const DiagnosticsRequest& request) {
  if (request.log_gc) listeners_.push_back(&log_.emplace(std::cerr));
  if (request.sample_allocations) listeners_.push_back(&profile_.emplace());
  if (!request.heap_dump_path.empty()) dump_file_.emplace(request.heap_dump_path);
  if (!request.trace_path.empty()) {
    listeners_.push_back(&trace_.emplace(trace_file_.emplace(request.trace_path)));
  }
  if (request.timings) {
    listeners_.push_back(&timings_.emplace());
    sigquit_catcher_.emplace([this] { PrintTimings(); });
  }
}

void RunDiagnostics::OnMeasurementStart(Heap& heap) {
  for (Listener* listener : listeners_) heap.AddListener(*listener);
}

void RunDiagnostics::OnMeasurementEnd(Heap& heap) {
  for (Listener* listener : listeners_) heap.RemoveListener(*listener);
  if (!dump_file_) return;
  Mutator<> mutator(heap);
  WriteHeapDump(mutator, *dump_file_);
}

void RunDiagnostics::CommitResults(Report& report) {
  trace_.reset();
  if (trace_file_) trace_file_->Commit();
  if (dump_file_) dump_file_->Commit();
  if (timings_) PrintTimings();
  if (!profile_) return;
  Report& rows = report["allocations"] = Report::array();
  for (const auto& [name, samples, bytes, objects] : profile_->Rows()) {
    rows.push_back({{"class", name}, {"samples", samples}, {"bytes", bytes}, {"objects", objects}});
  }
}

void RunDiagnostics::PrintTimings() const { std::cerr << timings_->Dump(); }

std::string FormatAllocations(const Report& report) {
  constexpr size_t kMaxAllocationRows = 20;
  if (!report.contains("allocations")) return "";
  std::string text = fmt::format("\n{:>9} {:>11} {:>8}  class (estimated from samples)\n", "bytes",
                                 "objects", "samples");
  const Report& rows = report["allocations"];
  for (size_t i = 0; i < std::min(kMaxAllocationRows, rows.size()); ++i) {
    text += fmt::format("{:>9} {:>11} {:>8}  {}\n", FormatByteSize(rows[i]["bytes"]),
                        rows[i]["objects"].get<uint64_t>(), rows[i]["samples"].get<uint64_t>(),
                        MakePrintable(rows[i]["class"].get<std::string>()));
  }
  return text;
}

}  // namespace lifeline::tools

#pragma once

#include <CLI/App.hpp>

namespace lifeline::tools {

// Each function adds one subcommand to `app`. The subcommand reports a failure by throwing
// UsageError, for exit status 2, or any other exception, for exit status 1.
void AddRecordCommand(CLI::App& app);
void AddInspectCommand(CLI::App& app);
void AddProbeCommand(CLI::App& app);
void AddGenerateCommand(CLI::App& app);
void AddRunCommand(CLI::App& app);
void AddCompareCommand(CLI::App& app);
void AddDoctorCommand(CLI::App& app);

}  // namespace lifeline::tools

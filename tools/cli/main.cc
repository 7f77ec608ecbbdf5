#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "lifeline/error.h"
#include "tools/cli/commands.h"
#include "tools/commands/run/exit_status.h"

namespace lifeline::tools {
namespace {

int ParseAndRunCommand(int argc, char** argv) {
  CLI::App app("Records real programs' heaps and replays them under several collectors.",
               "lifeline");
  app.set_version_flag("--version", "lifeline " LIFELINE_VERSION);
  app.require_subcommand(1);
  AddRecordCommand(app);
  AddInspectCommand(app);
  AddProbeCommand(app);
  AddRunCommand(app);
  AddCompareCommand(app);
  AddDoctorCommand(app);
  AddGenerateCommand(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitSuccess : kExitUsageError;
  }
  if (std::fflush(stdout) != 0) {
    throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
  }
  return kExitSuccess;
}

}  // namespace
}  // namespace lifeline::tools

int main(int argc, char** argv) {
  try {
    return lifeline::tools::ParseAndRunCommand(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lifeline: %s\n", error.what());
    return lifeline::tools::GetExitStatus(error);
  }
}

#include <limits>
#include <memory>

#include "tools/cli/commands.h"
#include "tools/commands/probe/probe_process.h"

namespace lifeline::tools {

void AddProbeCommand(CLI::App& app) {
  const auto options = std::make_shared<ProbeOptions>();
  CLI::App* command = app.add_subcommand(
      "probe", "Time a process's userfaultfd faults and ioctls with eBPF; needs root");
  command->add_option("COMMAND", options->command, "The command to run and trace, after --");
  CLI::Option* pid =
      command->add_option("--pid", options->pid, "Attach to a running process instead")
          ->check(CLI::Range(1, std::numeric_limits<int>::max()));
  command->add_option("--seconds", options->seconds, "Detach from --pid after this many seconds")
      ->check(CLI::Range(0.001, 1e9))
      ->needs(pid);
  command->add_option("--btf", options->btf_path, "A BTF file, for a kernel built without BTF")
      ->type_name("FILE");
  command->add_flag("--json", options->json,
                    "Print one JSON value; the command's own output goes to stderr");
  command->callback([options] { ProbeProcess(*options); });
}

}  // namespace lifeline::tools

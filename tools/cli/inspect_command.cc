#include <memory>

#include "tools/cli/commands.h"
#include "tools/commands/inspect/inspect.h"

namespace lifeline::tools {

void AddInspectCommand(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App* command =
      app.add_subcommand("inspect", "Show a heap's classes, degrees and ownership trees");
  command->add_option("FILE", options->path, "A trace, or an HPROF dump, plain or gzip")
      ->required();
  command->add_option("--layout", options->layout, "Print a class's fields as ART lays them out")
      ->type_name("CLASS");
  command->add_option("--top", options->top, "The number of rows in each ranked table")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command->add_flag("--json", options->json, "Print one JSON value, with every row");
  command->callback([options] { InspectFile(*options); });
}

}  // namespace lifeline::tools

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/parsed_option.h"
#include "tools/formats/trace/writer.h"
#include "tools/recorder/record.h"

namespace lifeline::tools {

void AddRecordCommand(CLI::App& app) {
  struct Arguments {
    std::string output_path;
    uint64_t skip_bytes = 0;
    std::optional<uint64_t> length_bytes;
    int compression_level = trace::Writer::kDefaultCompression;
    std::vector<std::string> command;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* const command =
      app.add_subcommand("record", "Record a Java program's heap as a trace (needs OpenJDK 17)");
  command->add_option("-o,--output", arguments->output_path, "The trace file to write")
      ->type_name("FILE")
      ->required();
  AddParsedOption(
      *command, "--skip", "Start recording after the program has allocated this much",
      [arguments](const std::string& text) { arguments->skip_bytes = ParseByteSize(text); })
      ->type_name("SIZE");
  AddParsedOption(
      *command, "--length", "Terminate the program after recording this much allocation",
      [arguments](const std::string& text) { arguments->length_bytes = ParseByteSize(text); })
      ->type_name("SIZE");
  command
      ->add_option("--compression", arguments->compression_level,
                   "The zstd level; a higher one gives a smaller file and is slower")
      ->check(CLI::Range(1, 22))
      ->capture_default_str();
  command->add_option("command", arguments->command, "The command that runs the program, after --")
      ->required();
  command->footer(
      "Example: lifeline record -o app.trace --skip 100M --length 1G -- java -jar app.jar");
  command->callback([arguments] {
    if (arguments->length_bytes == 0) {
      throw UsageError("--length is 0; omit it to record until the program exits");
    }
    if (arguments->output_path.empty()) throw UsageError("--output is empty; give a file name");
    recorder::RecordTrace({arguments->output_path, arguments->command, arguments->skip_bytes,
                           arguments->length_bytes, arguments->compression_level});
  });
}

}  // namespace lifeline::tools

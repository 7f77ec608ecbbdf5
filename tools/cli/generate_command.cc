// Generates the man page, the bash completion and docs/options.md from the definitions of the
// options.

#include <CLI/CLI.hpp>
#include <iostream>

#include "lifeline/options.h"
#include "tools/cli/commands.h"
#include "tools/inputs/workloads/workload_registry.h"

namespace lifeline::tools {
namespace {

std::vector<const CLI::App*> GetVisibleCommands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option*> GetVisibleOptions(const CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_group().empty(); });
}

std::vector<std::string> GetFlagNames(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

// Escapes `text` so that roff prints it literally, even at the start of a line.
std::string EscapeRoff(std::string text) {
  text = CLI::detail::find_and_replace(text, "\\", "\\e");
  text = CLI::detail::find_and_replace(text, "-", "\\-");
  return "\\&" + CLI::detail::find_and_replace(text, "\n", "\n\\&");
}

void PrintManOption(const CLI::Option& option) {
  const std::string names =
      option.nonpositional() ? CLI::detail::join(GetFlagNames(option), ", ") : option.get_name();
  std::cout << ".TP\n\\fB" << EscapeRoff(names) << "\\fR";
  if (option.nonpositional() && option.get_expected_max() > 0) {
    std::cout << " \\fI" << EscapeRoff(option.get_type_name()) << "\\fR";
  }
  std::cout << '\n' << EscapeRoff(option.get_description());
  if (!option.get_default_str().empty())
    std::cout << " [" << EscapeRoff(option.get_default_str()) << ']';
  std::cout << '\n';
}

void PrintManPage(const CLI::App& app) {
  std::cout << ".TH LIFELINE 1 \"\" \"" << app.version() << "\"\n.SH NAME\nlifeline \\- "
            << EscapeRoff(app.get_description())
            << "\n.SH SYNOPSIS\n.B lifeline\n.I COMMAND\n.RI [ OPTION ...]\n.SH COMMANDS\n";
  for (const CLI::App* command : GetVisibleCommands(app)) {
    std::cout << ".SS lifeline " << command->get_name() << '\n'
              << EscapeRoff(command->get_description()) << '\n';
    for (const CLI::Option* option : GetVisibleOptions(*command)) {
      if (option != command->get_help_ptr()) PrintManOption(*option);
    }
    if (command->get_footer().empty()) continue;
    std::cout << ".PP\n.nf\n" << EscapeRoff(command->get_footer()) << "\n.fi\n";
  }
  std::cout << ".SH EXIT STATUS\n0 on success, 1 on failure, and 2 on a usage error.\n"
               ".SH SEE ALSO\nThe pages in share/doc/lifeline/docs, under the same prefix.\n";
}

// Where the function offers no completion, bash falls back to file names.
void PrintBashCompletion(const CLI::App& app) {
  std::string collectors;
  for (const CollectorInfo& collector : Collectors()) (collectors += ' ') += collector.name;
  std::string workloads;
  for (const auto& workload : workloads::GetWorkloads()) (workloads += ' ') += workload.name;
  std::string commands;
  std::cout << "_lifeline() {\n"
               "  local word=$2 before=$3 flags='' valued='' inputs='' words='' listed=''\n"
               "  case ${COMP_WORDS[1]} in\n";
  for (const CLI::App* command : GetVisibleCommands(app)) {
    commands += command->get_name() + ' ';
    std::string flags;
    std::string value_flags;
    for (const CLI::Option* option : GetVisibleOptions(*command)) {
      for (const std::string& flag : GetFlagNames(*option)) {
        (option->get_expected_max() > 0 ? value_flags : flags) += ' ' + flag;
      }
    }
    const bool takes_inputs = command->get_option_no_throw("INPUT") != nullptr;
    std::cout << "    " << command->get_name() << ") flags='" << flags << "' valued='"
              << value_flags << "' inputs='" << (takes_inputs ? workloads : "") << "' ;;\n";
  }
  std::cout << "  esac\n"
               "  if ((COMP_CWORD == 1)); then words='"
            << commands << "--help --version'\n"
            << R"(  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then return
  elif [[ $before == --collector || $before == --collectors ]]; then
    listed=${word%"${word##*,}"} word=${word##*,} words=')"
            << collectors << R"('
  elif [[ "$valued " == *" $before "* ]]; then return
  elif [[ $word == -* ]]; then words="$flags $valued"
  elif [[ -z $(compgen -f -- "$word") ]]; then words=$inputs
  fi
  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "$word")
}
complete -o default -F _lifeline lifeline
)";
}

void PrintOptionsPage() {
  std::cout << R"(# Heap options

<!-- `make docs` writes this page from OptionTable() and Collectors(). -->

Each option has one name, which every interface takes:

| interface | example |
|---|---|
| `lifeline run`, `lifeline compare` | `--heap-limit 64M`, `--verify`, `--no-verify` |
| C++ | `options.heap_limit = 64 * kMiB`, `options.Set("heap-limit=64M")` |
| C | `lifeline_heap_create((const char*[]){"heap-limit=64M", NULL})` |
| each of them, as ART spells it | `-Xmx64m`, `-Xgc:CMC,generational_gc`, `-Ddalvik.vm.heapsize=64m` |

A size is `4096`, `80m`, `80MB`, `80 MiB` or `1.5G`; every unit is a power of 1024. A switch is `true`
or `false`. An unknown name or a value out of range is refused, with a suggestion. The defaults below
are the library's: the command sets the limit from its `--heap`.

| option | value | default | ART's spelling | meaning |
|---|---|---|---|---|
)";
  for (const OptionInfo& option : OptionTable()) {
    std::string art_spellings;
    for (const std::string_view spelling : {option.art_flag, option.art_property}) {
      if (!spelling.empty()) art_spellings.append("`").append(spelling).append("` ");
    }
    std::cout << "| `" << option.name << "` | "
              << (option.value_name.empty() ? "switch" : option.value_name) << " | `"
              << option.get({}) << "` | " << art_spellings << "| " << option.help << " |\n";
  }
  std::cout << "\n## Collectors\n\n| name | what it is |\n|---|---|\n";
  for (const CollectorInfo& collector : Collectors()) {
    std::cout << "| `" << collector.name << "` | " << collector.description << " |\n";
  }
}

}  // namespace

void AddGenerateCommand(CLI::App& app) {
  // Only the build uses this subcommand. An empty group name hides it from --help.
  CLI::App& command = *app.add_subcommand("generate", "Print a reference page")->group("");
  command.require_subcommand(1);
  command.add_subcommand("man")->callback([&app] { PrintManPage(app); });
  command.add_subcommand("bash")->callback([&app] { PrintBashCompletion(app); });
  command.add_subcommand("options")->callback(PrintOptionsPage);
}

}  // namespace lifeline::tools

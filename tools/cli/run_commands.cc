// The options of the subcommands run, compare and doctor.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "lifeline/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/parsed_option.h"
#include "tools/commands/run/inputs.h"
#include "tools/commands/run/run.h"
#include "tools/inputs/churn/churn.h"
#include "tools/inputs/workloads/workload_registry.h"

namespace lifeline::tools {
namespace {

constexpr uint32_t kMaxThreads = 256;

void AddHeapOption(CLI::App& command, const OptionInfo& info, Options& options) {
  const std::string name(info.name);
  std::string help(info.help);
  if (!info.art_flag.empty()) help.append(" ART: ").append(info.art_flag);
  CLI::Option* option = nullptr;
  if (info.value_name.empty()) {
    const auto set = [&](int64_t count) { info.set(options, count > 0 ? "true" : "false"); };
    const std::string state = info.get(options) == "true" ? " [on]" : " [off]";
    option = command.add_flag_function("--" + name + ",!--no-" + name, set, help + state);
  } else {
    const auto set = [&](const std::string& text) { info.set(options, text); };
    option = AddParsedOption(command, "--" + name, help, set)
                 ->type_name(std::string(info.value_name))
                 ->default_str(info.get(options));
  }
  option->group("Heap options");
}

// CLI11 parses -Xmx80m as the option -X with the value mx80m.
void AddArtOptions(CLI::App& command) {
  for (const auto& [name, help] :
       {std::pair{"-X", "A heap option in ART's spelling: -Xmx80m, -XX:HeapMinFree=2m"},
        std::pair{"-D", "A heap option as an Android property: -Ddalvik.vm.heapsize=512m"}}) {
    command.add_option(name, help)->type_name("...")->take_all()->group("Heap options");
  }
}

// Applies the options that were given in ART's spelling. The default heap is fixed at 2x, so this
// also turns adaptive sizing on if the user gave an option that needs it, and drops the 2x if the
// user gave another limit.
void ResolveHeapOptions(const CLI::App& command, RunRequest& request) {
  std::set<std::string_view> explicit_options;
  for (const std::string name : {"-D", "-X"}) {
    for (const std::string& suffix : command.get_option(name)->results()) {
      explicit_options.insert(request.options.SetArt(name + suffix).name);
    }
  }
  if (explicit_options.contains("collector") &&
      command.get_option_no_throw("--collectors") != nullptr) {
    throw UsageError("-Xgc: selects a single collector; use --collectors with compare");
  }
  for (const OptionInfo& info : OptionTable()) {
    const CLI::Option* const option = command.get_option_no_throw("--" + std::string(info.name));
    if (option != nullptr && option->count() > 0) explicit_options.insert(info.name);
    if (!info.adaptive || !explicit_options.contains(info.name) || request.options.adaptive_sizing)
      continue;
    if (command.count("--adaptive-sizing") > 0 || command.count("--heap") > 0) {
      throw UsageError(std::string(info.name) +
                       " has no effect on a fixed heap; remove it, or add --adaptive-sizing");
    }
    request.options.adaptive_sizing = true;
  }
  if (command.count("--heap") > 0) {
    if (explicit_options.contains("heap-limit"))
      throw UsageError("-Xmx and --heap both set the heap limit; give only one of them");
  } else if (explicit_options.contains("heap-limit") || explicit_options.contains("growth-limit")) {
    request.heap_size.reset();
  }
}

void AddDiagnosticsOptions(CLI::App& command, DiagnosticsRequest& request) {
  for (CLI::Option* option : {
           command.add_flag("--log-gc", request.log_gc,
                            "Log each collection to stderr, in ART's format"),
           command.add_flag("--timings", request.timings,
                            "Write ART's cumulative timings to stderr, at the end and on SIGQUIT"),
           command.add_flag("--sample-allocations", request.sample_allocations,
                            "Estimate the bytes allocated for each class, by sampling"),
           command
               .add_option("--trace", request.trace_path, "Write a Chrome JSON trace, for Perfetto")
               ->type_name("FILE"),
           command
               .add_option("--heap-dump", request.heap_dump_path, "Write the final heap as HPROF")
               ->type_name("FILE"),
       }) {
    option->group("Diagnostics");
  }
}

void AddRequestOptions(CLI::App& command, RunRequest& request) {
  command
      .add_option("INPUT", request.inputs,
                  "A trace, an HPROF dump, or a synthetic workload: " + FormatWorkloadNames())
      ->required();
  AddParsedOption(command, "--heap", "The heap limit: a size, or a multiple of the peak live bytes",
                  [&](const std::string& text) { request.heap_size = HeapSize::Parse(text); })
      ->type_name("SIZE|Nx")
      ->default_str("2x");
  AddParsedOption(
      command, "--rate",
      "Each thread's allocation rate, in bytes a second [200M; max for gcbench, binary-trees, "
      "splay and --deterministic]",
      [&](const std::string& text) { request.bytes_per_second = ParseRate(text); })
      ->type_name("SIZE|max");
  AddParsedOption(command, "--length", "Stop each thread once it has allocated this much",
                  [&](const std::string& text) { request.length_bytes = ParseByteSize(text); })
      ->type_name("SIZE");
  AddParsedOption(command, "--churn",
                  "The model of object lifetimes for a heap dump [each model in turn]",
                  [&](const std::string& text) { request.churn_model = &FindChurnModel(text); })
      ->type_name("ordered|random|interleaved");
  command
      .add_option("--scale", request.scale, "A factor for the live size of a synthetic workload")
      ->check(CLI::Range(workloads::kMinScale, workloads::kMaxScale))
      ->capture_default_str();
  command
      .add_option("--threads", request.thread_count,
                  "The number of threads for each input; each runs its own copy")
      ->check(CLI::Range(1U, kMaxThreads))
      ->capture_default_str();
  CLI::Option* const json = command.add_flag("--json", request.print_json, "Print one JSON value");
  command.add_flag("--cycles", request.include_cycles, "Add a record of each collection and frame")
      ->needs(json);
  command
      .add_flag("--histograms", request.include_histograms,
                "Add page survival and size histograms to each record; this slows collections")
      ->needs("--cycles");
  for (const OptionInfo& info : OptionTable()) AddHeapOption(command, info, request.options);
  command.get_option("--heap-limit")->default_str("")->excludes("--heap");
  AddArtOptions(command);
  command.parse_complete_callback([&] {
    ResolveHeapOptions(command, request);
    if (request.churn_model != nullptr && std::ranges::none_of(request.inputs, IsHeapDump)) {
      throw UsageError("--churn " + std::string(request.churn_model->name) +
                       " applies only to HPROF heap dumps, and no input is one; remove --churn");
    }
    if (std::isnan(request.scale))
      throw UsageError("--scale: NaN is not a valid factor; give a number such as 0.25");
    if (command.count("--scale") > 0 && std::ranges::none_of(request.inputs, IsWorkload)) {
      throw UsageError(
          "--scale applies only to built-in workloads, and no input is one; use --length to "
          "shorten a trace");
    }
  });
}

std::string FormatCollectorList() {
  std::string text = "Collectors:";
  for (const CollectorInfo& collector : Collectors()) {
    std::string name(collector.name);
    name.resize(16, ' ');
    text += "\n  " + name + std::string(collector.description);
  }
  return text;
}

}  // namespace

void AddRunCommand(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("run", "Run traces or workloads under one collector");
  const auto request = std::make_shared<RunRequest>();
  AddRequestOptions(command, *request);
  AddDiagnosticsOptions(command, request->diagnostics);
  command.footer(FormatCollectorList());
  command.final_callback([request] { RunCollector(*request); });
}

void AddCompareCommand(CLI::App& app) {
  CLI::App& command = *app.add_subcommand(
      "compare", "Run the same inputs under several collectors, each in a new process");
  const auto request = std::make_shared<RunRequest>();
  const auto collectors = std::make_shared<std::vector<std::string>>(std::vector<std::string>{
      "cmc", "cmc-paper", "cmc-remap", "cmc-gen", "lifeline-paper", "lifeline"});
  command
      .add_option("--collectors", *collectors, "The collectors to compare; ratios are to the first")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->capture_default_str();
  AddRequestOptions(command, *request);
  command.add_option("--html", request->html_path, "Also write a page of charts and heap maps")
      ->type_name("FILE");
  command.remove_option(command.get_option("--collector"));
  command.footer(FormatCollectorList());
  command.final_callback([request, collectors] {
    for (std::string& name : *collectors) name = CLI::detail::trim_copy(name);
    CompareCollectors(*request, *collectors);
  });
}

void AddDoctorCommand(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("doctor", "Report which page mover this kernel supports, and why");
  const auto json = std::make_shared<bool>();
  command.add_flag("--json", *json, "Print one JSON value");
  command.callback([json] { PrintMoverDiagnosis(*json); });
}

}  // namespace lifeline::tools

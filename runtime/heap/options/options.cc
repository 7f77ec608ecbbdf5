#include "lifeline/options.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "lifeline/error.h"
#include "runtime/heap/options/option_values.h"

namespace lifeline {
namespace {

OptionInfo MakeNameOption(std::string_view name, std::string Options::* member,
                          std::string_view help) {
  return {
      name, "NAME", help,
      [member](Options& options, std::string_view text) { options.*member = TrimWhitespace(text); },
      [member](const Options& options) { return options.*member; }};
}

OptionInfo MakeSwitchOption(std::string_view name, bool Options::* member, std::string_view help) {
  return {
      name, "", help,
      [member](Options& options, std::string_view text) { options.*member = ParseSwitch(text); },
      [member](const Options& options) { return options.*member ? "true" : "false"; }};
}

// `kind` is the type of the expected value with its article, such as "a size".
[[noreturn]] void ThrowOutOfRange(std::string_view text, const char* kind,
                                  const std::string& min_text, const std::string& max_text) {
  throw UsageError("'" + std::string(text) + "' is outside the accepted range; give " + kind +
                   " from " + min_text + " to " + max_text);
}

OptionInfo MakeSizeOption(std::string_view name, uint64_t Options::* member, uint64_t min_bytes,
                          uint64_t max_bytes, std::string_view help) {
  return {name, "SIZE", help,
          [=](Options& options, std::string_view text) {
            const uint64_t bytes = ParseByteSize(text);
            if (bytes < min_bytes || bytes > max_bytes) {
              ThrowOutOfRange(text, "a size", FormatByteSize(min_bytes), FormatByteSize(max_bytes));
            }
            options.*member = bytes;
          },
          [member](const Options& options) {
            const std::string rounded = FormatByteSize(options.*member);
            return ParseByteSize(rounded) == options.*member ? rounded
                                                             : std::to_string(options.*member);
          }};
}

template <typename T>
OptionInfo MakeNumberOption(std::string_view name, T Options::* member, double min_value,
                            double max_value, std::string_view help) {
  constexpr bool kIsInteger = std::is_integral_v<T>;
  return {name, kIsInteger ? "N" : "X", help,
          [=](Options& options, std::string_view text) {
            const double number = ParseNumber(text);
            if (!(number >= min_value && number <= max_value) ||
                (kIsInteger && number != std::floor(number))) {
              ThrowOutOfRange(text, kIsInteger ? "an integer" : "a number", FormatNumber(min_value),
                              FormatNumber(max_value));
            }
            options.*member = static_cast<T>(number);
          },
          [member](const Options& options) { return FormatNumber(options.*member); }};
}

OptionInfo MakeChoiceOption(std::string_view name, std::string Options::* member,
                            const std::vector<std::string_view>& choices, std::string_view help) {
  OptionInfo option = MakeNameOption(name, member, help);
  option.set = [=](Options& options, std::string_view text) {
    const std::string word = NormalizeWord(text);
    if (std::ranges::find(choices, word) == choices.end()) ThrowUnknownName("value", text, choices);
    options.*member = word;
  };
  return option;
}

OptionInfo AddArtSpelling(std::string_view flag, std::string_view property, OptionInfo option) {
  option.art_flag = flag;
  option.art_property = property;
  return option;
}

// For an ART option that has an effect only with adaptive-sizing.
OptionInfo AddArtSizingSpelling(std::string_view flag, std::string_view property,
                                OptionInfo option) {
  option.adaptive = true;
  return AddArtSpelling(flag, property, std::move(option));
}

void SetOption(const OptionInfo& option, Options& options, std::string_view value) {
  try {
    option.set(options, value);
  } catch (const UsageError& error) {
    throw UsageError(std::string(option.name) + ": " + error.what());
  }
}

std::vector<OptionInfo> MakeHeapOptions() {
  return {
      AddArtSpelling(
          "-Xgc:", "dalvik.vm.gctype",
          MakeNameOption("collector", &Options::collector, "The garbage collection algorithm.")),
      MakeNameOption(
          "mover", &Options::mover,
          "The page relocation primitive. auto selects the best that the kernel supports."),
      AddArtSpelling(
          "-Xmx", "dalvik.vm.heapsize",
          MakeSizeOption("heap-limit", &Options::heap_limit, kMinHeapLimit, kMaxHeapLimit,
                         "The maximum total size of all spaces, including fragmentation.")),
      MakeSwitchOption("adaptive-sizing", &Options::adaptive_sizing,
                       "Trigger collections by ART's heap sizing policy, not only near the limit."),
      MakeSwitchOption(
          "deterministic", &Options::deterministic,
          "Start and end collections at fixed points of the input, for reproducible counts."),
      MakeSwitchOption("verify", &Options::verify, "Verify the whole heap after each collection."),
      MakeSizeOption(
          "collect-every", &Options::collect_every, 0, kMaxHeapLimit,
          "For stress tests: also collect after allocating about this size. 0 disables it."),
      MakeNumberOption(
          "marking-threads", &Options::marking_threads, 1, 64,
          "The maximum number of marking threads while a mutator waits for a collection."),
  };
}

std::vector<OptionInfo> MakePolicyOptions() {
  // A smaller value is almost certainly a number of megabytes whose unit was omitted.
  constexpr uint64_t kMinSizeBytes = 4 * kKiB;
  return {
      AddArtSpelling(
          "-XX:HeapGrowthLimit=", "dalvik.vm.heapgrowthlimit",
          MakeSizeOption(
              "growth-limit", &Options::growth_limit, 0, kMaxHeapLimit,
              "A lower heap limit that applies until the program clears it. 0 disables it.")),
      AddArtSizingSpelling(
          "-Xms", "dalvik.vm.heapstartsize",
          MakeSizeOption("start-size", &Options::start_size, kMinSizeBytes, kMaxHeapLimit,
                         "The initial target heap size, which triggers the first collection.")),
      AddArtSizingSpelling(
          "-XX:HeapMinFree=", "dalvik.vm.heapminfree",
          MakeSizeOption("min-free", &Options::min_free, kMinSizeBytes, kMaxHeapLimit,
                         "The minimum free memory after a full collection.")),
      AddArtSizingSpelling(
          "-XX:HeapMaxFree=", "dalvik.vm.heapmaxfree",
          MakeSizeOption("max-free", &Options::max_free, kMinSizeBytes, kMaxHeapLimit,
                         "The maximum free memory after a collection.")),
      AddArtSizingSpelling(
          "-XX:HeapTargetUtilization=", "dalvik.vm.heaptargetutilization",
          MakeNumberOption(
              "target-utilization", &Options::target_utilization, 0.1, 0.9,
              "The target ratio of live bytes to heap size, within min-free and max-free.")),
      AddArtSizingSpelling(
          "-XX:ForegroundHeapGrowthMultiplier=", "dalvik.vm.foreground-heap-growth-multiplier",
          MakeNumberOption(
              "foreground-growth", &Options::foreground_growth, 0.1, 5,
              "In the foreground, the free memory is multiplied by 1 plus this value.")),
      AddArtSpelling(
          "-XX:EnableTimeBasedGcTrigger", "dalvik.vm.enable_time_based_gc_trigger",
          MakeSwitchOption(
              "time-based-gc", &Options::time_based_gc,
              "Also collect when allocated bytes times elapsed time exceeds a threshold.")),
      MakeSizeOption("memory-per-cpu", &Options::memory_per_cpu, kMinSizeBytes, kMaxHeapLimit,
                     "With time-based-gc: the retained garbage that costs as much as 1% of a CPU."),
      AddArtSpelling("-XX:DisableExplicitGC", "",
                     MakeSwitchOption("disable-explicit-gc", &Options::disable_explicit_gc,
                                      "Ignore the program's calls to Mutator::Collect.")),
      AddArtSpelling("-XX:LargeObjectSpace=", "",
                     MakeChoiceOption("large-object-space", &Options::large_object_space,
                                      {"freelist", "map", "disabled"},
                                      "freelist: one shared mapping. map: one mapping per object. "
                                      "disabled: no such space.")),
  };
}

std::vector<OptionInfo> MakeCollectorOptions() {
  return {
      MakeNumberOption("bloom-layers", &Options::bloom_layers, 1, 8,
                       "N_B: the number of sampled stores that classifies a field as mutable."),
      MakeNumberOption("sampling-period", &Options::sampling_period, 1, 1e9,
                       "M_B: the number of reference stores per sample."),
      MakeSizeOption(
          "large-subgraph", &Options::large_subgraph, 0, kGiB,
          "T_G: the minimum size of a subgraph that gets its own pages. 0 means one page."),
      MakeNumberOption("remap-threshold", &Options::remap_threshold, 0, 1,
                       "T_M: a page whose live fraction exceeds this is not copied."),
      MakeNumberOption(
          "drift", &Options::drift, 0, 10,
          "Delta: the relative size change of the mature generations that restarts LAGC."),
      MakeSwitchOption("pack-small-subgraphs", &Options::pack_small_subgraphs,
                       "Also align small subgraphs. false selects the paper's 'large' variant."),

      MakeSwitchOption("sampled-cuts", &Options::sampled_cuts,
                       "lifeline: sample stores, and order evacuated objects by subgraphs cut at "
                       "mutable fields."),
      MakeSwitchOption("subgraph-order", &Options::subgraph_order,
                       "lifeline: order evacuated objects by subgraph, not by address."),
      MakeSwitchOption("keep-addresses", &Options::keep_addresses,
                       "lifeline: keep dense pages at their addresses instead of remapping them."),
      MakeSwitchOption("promote-in-place", &Options::promote_in_place,
                       "lifeline: promote young survivors in place, without copying them."),
      MakeSwitchOption("reuse-holes", &Options::reuse_holes,
                       "lifeline: allocate in the holes between survivors."),
      MakeNumberOption(
          "waste-budget", &Options::waste_budget, 0, 1,
          "lifeline: the fraction of free memory lost to fragmentation that triggers evacuation."),
      MakeSwitchOption(
          "skip-clean-pages", &Options::skip_clean_pages,
          "lifeline: skip the reference update of pages that refer to no moved object."),
      MakeSwitchOption("batch-moves", &Options::batch_moves,
                       "Move many pages with each system call."),
      MakeSwitchOption("recycle-pages", &Options::recycle_pages,
                       "lifeline: reuse freed pages instead of returning them to the kernel."),
  };
}

}  // namespace

std::span<const OptionInfo> OptionTable() {
  static const std::vector<OptionInfo> table = [] {
    std::vector<OptionInfo> options;
    for (const auto make_options : {MakeHeapOptions, MakePolicyOptions, MakeCollectorOptions}) {
      std::ranges::move(make_options(), std::back_inserter(options));
    }
    return options;
  }();
  return table;
}

void Options::Set(std::string_view name, std::string_view value) {
  std::vector<std::string_view> names;
  for (const OptionInfo& option : OptionTable()) {
    if (option.name == name) return SetOption(option, *this, value);
    names.push_back(option.name);
  }
  ThrowUnknownName("option", name, names);
}

void Options::Set(std::string_view word) {
  word = TrimWhitespace(word);
  if (word.starts_with("-X") || word.starts_with("-D") || word.starts_with("dalvik.")) {
    SetArt(word);
    return;
  }
  if (word.starts_with("--")) word.remove_prefix(2);
  if (const size_t equals = word.find('='); equals != std::string_view::npos) {
    return Set(TrimWhitespace(word.substr(0, equals)), word.substr(equals + 1));
  }
  const bool enabled = !word.starts_with("no-");
  const std::string_view name = word.substr(enabled ? 0 : 3);
  const auto option = std::ranges::find(OptionTable(), name, &OptionInfo::name);
  if (option != OptionTable().end() && !option->value_name.empty()) {
    throw UsageError(std::string(name) + " needs a value: write " + std::string(name) + "=" +
                     option->get(*this));
  }
  Set(name, enabled ? "true" : "false");
}

void CheckOptions(const Options& options) {
  Options scratch;
  for (const OptionInfo& option : OptionTable()) SetOption(option, scratch, option.get(options));
  if (options.growth_limit == 0) return;
  if (options.growth_limit < kMinHeapLimit || options.growth_limit > options.heap_limit) {
    throw UsageError("growth-limit: " + FormatByteSize(options.growth_limit) +
                     " is outside the accepted range; give a size from " +
                     FormatByteSize(kMinHeapLimit) + " to the heap limit, " +
                     FormatByteSize(options.heap_limit) + ", or raise heap-limit (-Xmx)");
  }
}

}  // namespace lifeline

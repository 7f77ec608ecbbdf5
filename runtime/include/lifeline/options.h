#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "lifeline/byte_size.h"

namespace lifeline {

inline constexpr uint64_t kMinHeapLimit = 256 * kKiB;
inline constexpr uint64_t kMaxHeapLimit = 3 * kGiB;

struct OptionInfo;

// The configuration of a heap. OptionTable() and docs/options.md describe each member.
struct Options {
  std::string collector = "lifeline";
  std::string mover = "auto";
  uint64_t heap_limit = 256 * kMiB;
  bool adaptive_sizing = true;
  bool deterministic = false;
  bool verify = false;
  uint64_t collect_every = 0;
  uint32_t marking_threads = 4;

  // ART's sizing and trigger policy, with the defaults in ART's source.
  uint64_t growth_limit = 0;
  uint64_t start_size = 2 * kMiB;
  uint64_t min_free = 8 * kMiB;
  uint64_t max_free = 32 * kMiB;
  double target_utilization = 0.6;
  double foreground_growth = 2;
  bool time_based_gc = false;
  uint64_t memory_per_cpu = 32 * kMiB;
  bool disable_explicit_gc = false;
  std::string large_object_space = "freelist";

  // The paper's parameters.
  uint32_t bloom_layers = 3;
  uint32_t sampling_period = 100;
  uint64_t large_subgraph = 0;
  double remap_threshold = 0.9;
  double drift = 0.3;
  bool pack_small_subgraphs = true;

  // The default collector's optimizations, each of which can be disabled separately.
  bool sampled_cuts = false;
  bool subgraph_order = false;
  bool keep_addresses = true;
  bool promote_in_place = true;
  bool reuse_holes = true;
  double waste_budget = 0.25;
  bool skip_clean_pages = true;
  bool batch_moves = true;
  bool recycle_pages = true;

  // Sets the option `name` of OptionTable() to `value`. Throws UsageError if either is invalid.
  void Set(std::string_view name, std::string_view value);
  // Sets an option from one argument: "heap-limit=64M", "--verify", "--no-verify", or ART's
  // spelling.
  void Set(std::string_view word);
  // Sets an option from ART's spelling, such as "-Xmx80m", "-Xgc:CMC", "-XX:HeapMinFree=2m" or
  // "dalvik.vm.heapsize=512m", and returns the option's definition. Throws UsageError.
  const OptionInfo& SetArt(std::string_view word);
};

// The single definition of an option. The parser, --help and the docs are derived from it.
struct OptionInfo {
  std::string_view name;        // "heap-limit"
  std::string_view value_name;  // "SIZE"; empty for a switch, which takes "true" or "false".
  std::string_view help;
  std::function<void(Options&, std::string_view)> set;  // Throws UsageError.
  std::function<std::string(const Options&)> get;
  std::string_view art_flag = {};      // The prefix of the value, such as "-Xmx".
  std::string_view art_property = {};  // "dalvik.vm.heapsize"
  bool adaptive = false;               // The option has no effect without adaptive-sizing.
};

std::span<const OptionInfo> OptionTable();

struct CollectorInfo {
  std::string_view name;
  std::string_view description;
};

std::span<const CollectorInfo> Collectors();

}  // namespace lifeline

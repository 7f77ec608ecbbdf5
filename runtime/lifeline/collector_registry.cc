// The one list of collectors. Option parsing, --help, the manual's table and the tests all take
// theirs from it.

#include "runtime/lifeline/collector_registry.h"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "lifeline/options.h"
#include "runtime/heap/collector/mark_compact/cmc.h"
#include "runtime/heap/collector/mark_compact/mark_compact.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/options/option_values.h"
#include "runtime/lifeline/alignment/zcgc.h"
#include "runtime/lifeline/default/default_planner.h"
#include "runtime/lifeline/paper/paper_planner.h"

#if LIFELINE_NATIVE_BINDING
#include "runtime/heap/collector/concurrent_copying/concurrent_copying.h"
#include "runtime/heap/collector/mark_sweep/mark_sweep.h"
#include "runtime/heap/collector/semi_space/semi_space.h"
#endif

namespace lifeline {
namespace {

// The paper's baseline remaps pages that are almost wholly live, which we read as over 99%.
constexpr double kPaperBaselineRemapThreshold = 0.99;

template <typename PlannerType, typename... Arguments>
std::unique_ptr<Collector> CreateMarkCompact(const CollectorContext& context,
                                             const Arguments&... arguments) {
  return std::make_unique<MarkCompact>(context, std::make_unique<PlannerType>(arguments...));
}

template <typename CollectorType, auto... kArguments>
std::unique_ptr<Collector> CreateCollector(const CollectorContext& context) {
  return std::make_unique<CollectorType>(context, kArguments...);
}

struct RegistryEntry {
  CollectorInfo info;
  std::unique_ptr<Collector> (*create)(const CollectorContext&);
};

constexpr std::array kRegistry = {
#if LIFELINE_NATIVE_BINDING  // These four store forwarding addresses in the native lock word.
    RegistryEntry{{"ss", "stop-the-world semi-space"}, CreateCollector<SemiSpace>},
    RegistryEntry{{"cms", "concurrent mark-sweep with RosAlloc's runs, as in Android 5 to 7"},
                  CreateCollector<MarkSweep>},
    RegistryEntry{{"cc", "concurrent copying with a read barrier, as in Android 8"},
                  CreateCollector<ConcurrentCopying, /*is_generational=*/false>},
    RegistryEntry{{"cc-gen", "generational concurrent copying, as in Android 10"},
                  CreateCollector<ConcurrentCopying, /*is_generational=*/true>},
#endif
    RegistryEntry{{"cmc", "concurrent mark-compact as in Android 15: slides everything"},
                  [](const CollectorContext& context) {
                    return CreateMarkCompact<CmcPlanner>(context, context.spaces.marks);
                  }},
    RegistryEntry{{"cmc-paper", "the paper's baseline: cmc that remaps pages over 99% live"},
                  [](const CollectorContext& context) {
                    return CreateMarkCompact<RemapPlanner>(context, context.spaces.marks,
                                                           kPaperBaselineRemapThreshold);
                  }},
    RegistryEntry{
        {"cmc-remap", "cmc that remaps pages over the remap threshold, without alignment"},
        [](const CollectorContext& context) {
          return CreateMarkCompact<RemapPlanner>(context, context.spaces.marks,
                                                 context.options.remap_threshold);
        }},
    RegistryEntry{
        {"cmc-gen", "as in Android 16 QPR2: generational, with a dense prefix and UFFDIO_MOVE"},
        [](const CollectorContext& context) {
          return CreateMarkCompact<GenerationalCmcPlanner>(context, context.spaces.marks,
                                                           context.options.deterministic);
        }},
    RegistryEntry{{"lifeline-paper", "LGP, LAGC and ZCGC as published"},
                  [](const CollectorContext& context) {
                    return CreateMarkCompact<PaperPlanner>(context, context);
                  }},
    RegistryEntry{
        {"lifeline", "generational; keeps addresses, and evacuates only the sparsest pages"},
        [](const CollectorContext& context) {
          return CreateMarkCompact<DefaultPlanner>(context, context);
        }},
};

}  // namespace

std::span<const CollectorInfo> Collectors() {
  static const auto infos = [] {
    std::array<CollectorInfo, kRegistry.size()> result;
    std::ranges::transform(kRegistry, result.begin(), &RegistryEntry::info);
    return result;
  }();
  return infos;
}

CollectorFactory FindCollectorFactory(std::string_view name) {
  std::vector<std::string_view> names;
  for (const RegistryEntry& entry : kRegistry) {
    if (entry.info.name == name) return entry.create;
    names.push_back(entry.info.name);
  }
  ThrowUnknownName("collector", name, names);
}

}  // namespace lifeline

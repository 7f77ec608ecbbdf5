#include "tools/commands/probe/probe_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bpf/latency.h"

namespace lifeline::tools {
namespace {

using bpf::Latency;
using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, Histogram Counters::*>, 4> kFaultPhases = {{
    {"total", &Counters::fault},
    {"delivery", &Counters::delivery},
    {"handler", &Counters::handler},
    {"ioctl", &Counters::handler_ioctls},
}};

std::string GetIoctlName(size_t kind) {
  constexpr std::array kNames = {"register", "unregister",   "wake",     "copy",  "zeropage",
                                 "move",     "writeprotect", "continue", "poison"};
  if (kind < kNames.size()) return kNames[kind];
  if (kind == kIoctlMoveVector) return "movev";
  return kind == kIoctlApi ? "api" : fmt::format("{:#04x}", kind);
}

template <typename Visit>
void ForEachIoctl(const Counters& counters, Visit visit) {
  for (size_t kind = 0; kind < kIoctlKinds; ++kind) {
    if (counters.ioctls[kind].calls > 0) visit(GetIoctlName(kind), counters.ioctls[kind]);
  }
}

struct Totals {
  explicit Totals(const Counters& counters)
      : lost(counters.faults - Latency(counters.fault).count) {
    for (const IoctlCounters& ioctl : counters.ioctls) {
      ioctls += ioctl.calls;
      lost += ioctl.calls - Latency(ioctl.latency).count;
    }
  }

  uint64_t ioctls = 0;
  uint64_t lost;  // Faults and ioctls that were counted but not timed.
};

Json ToJson(const Latency& latency) {
  Json histogram = Json::array();
  for (const auto& [from_us, count] : latency.octaves) {
    histogram.push_back({{"from_us", from_us}, {"count", count}});
  }
  return {{"timed", latency.count},   {"total_us", latency.total_us}, {"p50_us", latency.p50_us},
          {"p90_us", latency.p90_us}, {"p99_us", latency.p99_us},     {"max_us", latency.max_us},
          {"histogram", histogram}};
}

void PrintHeading(std::string_view title, std::string_view extra_columns) {
  fmt::print("\n{:<14}{:>10}{:>10}{:>10}{:>10}{:>12}{}\n", title, "p50 us", "p90 us", "p99 us",
             "max us", "total ms", extra_columns);
}

void PrintRow(std::string_view name, const Latency& latency, std::string_view extra_columns) {
  fmt::print("{:<14}{:>10.1f}{:>10.1f}{:>10.1f}{:>10.1f}{:>12.2f}{}\n", name, latency.p50_us,
             latency.p90_us, latency.p99_us, latency.max_us, latency.total_us / 1000,
             extra_columns);
}

void PrintHistogram(std::string_view title, const Latency& latency) {
  constexpr uint64_t kMaxBarWidth = 48;
  if (latency.count == 0) return;
  fmt::print("\n{:>12}{:>10}  {}\n", "from us", "count", title);
  const uint64_t max_count = std::ranges::max(latency.octaves, {}, &Latency::Octave::count).count;
  for (const auto& [from_us, count] : latency.octaves) {
    fmt::print("{:>12.1f}{:>10}  {}\n", from_us, count,
               std::string((count * kMaxBarWidth + max_count - 1) / max_count, '#'));
  }
}

void PrintFaults(const Counters& counters) {
  PrintHeading("fault", "");
  for (const auto& [name, phase] : kFaultPhases) PrintRow(name, Latency(counters.*phase), "");
  PrintHistogram("faults, from trap to sigreturn", Latency(counters.fault));
}

void PrintIoctls(const Counters& counters) {
  const auto columns = [](auto... cells) { return fmt::format("{:>10}{:>10}{:>12}", cells...); };
  PrintHeading("ioctl", columns("calls", "failed", "pages"));
  ForEachIoctl(counters, [&](const std::string& name, const IoctlCounters& ioctl) {
    PrintRow(name, Latency(ioctl.latency), columns(ioctl.calls, ioctl.failures, ioctl.pages));
  });
  for (const int kind : {kIoctlCopy, kIoctlMove, kIoctlMoveVector}) {
    PrintHistogram(GetIoctlName(kind) + " ioctls", Latency(counters.ioctls[kind].latency));
  }
}

}  // namespace

void PrintProbeText(const bpf::Probe& probe) {
  const Counters& counters = probe.counters();
  const Totals totals(counters);
  fmt::print("{} faults, {} ioctls, {} lost events\n", counters.faults, totals.ioctls, totals.lost);
  if (const uint64_t skipped = probe.Skipped(); skipped > 0) {
    fmt::print("The kernel skipped {} events, which may have been this process's.\n", skipped);
  }
  if (counters.faults > 0) PrintFaults(counters);
  if (totals.ioctls > 0) {
    PrintIoctls(counters);
  } else {
    fmt::print("The process did not use userfaultfd. Its children are not watched.\n");
  }
  fmt::print("\n{}\n", bpf::FormatFlushCounts(counters, probe.flush_source()));
}

void PrintProbeJson(const bpf::Probe& probe) {
  const Counters& counters = probe.counters();
  const Totals totals(counters);
  const Latency fault(counters.fault);
  Json report = {{"faults", counters.faults},       {"fault_p50_us", fault.p50_us},
                 {"fault_p99_us", fault.p99_us},    {"ioctls", totals.ioctls},
                 {"lost_events", totals.lost},      {"skipped_events", probe.Skipped()},
                 {"fault_latency", Json::object()}, {"ioctls_by_kind", Json::object()},
                 {"tlb_flushes", Json::object()}};
  for (const auto& [name, phase] : kFaultPhases) {
    report["fault_latency"][name] = ToJson(Latency(counters.*phase));
  }
  ForEachIoctl(counters, [&](const std::string& name, const IoctlCounters& ioctl) {
    Json& entry = report["ioctls_by_kind"][name];
    entry = {{"calls", ioctl.calls}, {"failed", ioctl.failures}, {"pages", ioctl.pages}};
    entry.update(ToJson(Latency(ioctl.latency)));
  });
  for (const auto& [name, count] : bpf::GetFlushCounts(counters, probe.flush_source())) {
    report["tlb_flushes"][name] = count;
  }
  fmt::print("{}\n", report.dump(2));
}

}  // namespace lifeline::tools

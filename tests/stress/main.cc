// heap_stress: long runs of the model.

#include <charconv>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <thread>

#include "tests/stress/hooks.h"
#include "tests/stress/model.h"
#include "tests/support/expected_movers.h"

namespace lifeline::stress {
namespace {

constexpr const char* kUsage =
    "usage: heap_stress matrix COLLECTIONS SEED [COLLECTOR|all MOVER|all]\n"
    "       heap_stress soak SECONDS SEED\n";

void PrintTotals(const std::string& name, const Statistics& totals) {
  std::printf("%-24s %9lu collections %9lu young %9lu relocating %9lu faults\n", name.c_str(),
              totals.gc_count, totals.gc_count - totals.full_gc_count, totals.relocation_count,
              totals.faults);
}

Statistics RunOneHeap(const CollectorMoverPair& pair, uint64_t seed) {
  constexpr uint64_t kMaxCollections = 1000;
  constexpr int kMaxRounds = 8;
  std::optional<ScopedRandomDelays> delays;
  if (seed % 3 == 0) delays.emplace(seed);
  Model model(MakeRandomOptions(pair, seed), seed, 1 + static_cast<int>(seed % 4));
  for (int i = 0; i < kMaxRounds && model.heap().statistics().gc_count < kMaxCollections; ++i) {
    model.RunRound();
  }
  model.Finish();
  return model.heap().statistics();
}

// Runs each of `pairs` on a new heap for each seed from `seed` upwards, until at least
// `min_collections` collections have run in total.
int RunMatrix(const std::vector<CollectorMoverPair>& pairs, uint64_t min_collections,
              uint64_t seed) {
  std::map<std::string, Statistics> rows;
  Statistics grand_totals;
  for (; grand_totals.gc_count < min_collections; ++seed) {
    for (const CollectorMoverPair& pair : pairs) {
      // After a crash, the last such line identifies the run to repeat.
      std::fprintf(stderr, "seed %lu, %s %s, after %lu collections\n", seed, pair.collector.c_str(),
                   pair.mover.c_str(), grand_totals.gc_count);
      const Statistics run = RunOneHeap(pair, seed);
      for (Statistics* const totals : {&grand_totals, &rows[pair.collector + " " + pair.mover]}) {
        for (const Counter& counter : kCounters) totals->*counter.member += run.*counter.member;
      }
    }
  }
  for (const auto& [name, totals] : rows) PrintTotals(name, totals);
  PrintTotals("all", grand_totals);
  return 0;
}

uint64_t ReadResidentBytes() {
  uint64_t size = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * PageSize();
}

// Runs one heap with the default collector for `duration`, sleeping between rounds. Returns 0 if
// the peak RSS in the last quarter of that time is at most 10% above the peak in the second
// quarter.
int RunSoak(std::chrono::seconds duration, uint64_t seed) {
  using Clock = std::chrono::steady_clock;
  Model model({.heap_limit = 4 * kMiB, .adaptive_sizing = false}, seed, 3);
  const Clock::time_point start = Clock::now();
  std::array<uint64_t, 4> peaks = {};
  for (Clock::duration elapsed{}, next_report{}; elapsed < duration;
       elapsed = Clock::now() - start) {
    model.RunRound();
    uint64_t& peak = peaks[elapsed * peaks.size() / duration];
    peak = std::max(peak, ReadResidentBytes());
    if (elapsed >= next_report) {
      std::printf("%5ld s  RSS %lu KiB  %lu collections\n", elapsed / std::chrono::seconds(1),
                  ReadResidentBytes() / kKiB, model.heap().statistics().gc_count);
      std::fflush(stdout);
      next_report += std::chrono::minutes(1);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  model.Finish();
  PrintTotals("lifeline " + model.heap().mover().name, model.heap().statistics());
  const bool flat = peaks[3] <= peaks[1] + peaks[1] / 10;
  std::printf("peak RSS by quarter: %lu, %lu, %lu, %lu KiB: %s\n", peaks[0] / kKiB, peaks[1] / kKiB,
              peaks[2] / kKiB, peaks[3] / kKiB, flat ? "flat" : "GROWING");
  return flat ? 0 : 1;
}

// Parses `text`, the value of the parameter `name`. Throws UsageError unless it is an integer from
// `min_value` to `max_value`.
uint64_t ParseInteger(const std::string& name, const std::string& text, uint64_t min_value,
                      uint64_t max_value = INT64_MAX) {
  uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [parsed_end, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || parsed_end != end || value < min_value || value > max_value) {
    throw UsageError(name + ": '" + text + "' is not an integer from " + std::to_string(min_value) +
                     " to " + std::to_string(max_value));
  }
  return value;
}

// Returns the pairs that match `collector` and `mover`, each of which may be "all".
std::vector<CollectorMoverPair> SelectPairs(const std::string& collector,
                                            const std::string& mover) {
  std::vector<CollectorMoverPair> pairs = ListCollectorMoverPairs();
  std::erase_if(pairs, [&](const CollectorMoverPair& pair) {
    return (collector != "all" && collector != pair.collector) ||
           (mover != "all" && mover != pair.mover);
  });
  if (pairs.empty()) {
    throw UsageError("COLLECTOR '" + collector + "' with MOVER '" + mover +
                     "' is not available; `lifeline run --help` lists the collectors, and the best "
                     "mover here is '" +
                     test::GetBestExpectedMover() + "'");
  }
  return pairs;
}

int RunCommandLine(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[0] == "soak") {
    // The limit keeps the duration from overflowing when it is converted to nanoseconds.
    const std::chrono::seconds duration(ParseInteger("SECONDS", arguments[1], 1, 1'000'000'000));
    return RunSoak(duration, ParseInteger("SEED", arguments[2], 0));
  }
  if ((arguments.size() == 3 || arguments.size() == 5) && arguments[0] == "matrix") {
    const uint64_t min_collections = ParseInteger("COLLECTIONS", arguments[1], 1);
    const uint64_t seed = ParseInteger("SEED", arguments[2], 0);
    return RunMatrix(
        arguments.size() == 5 ? SelectPairs(arguments[3], arguments[4]) : SelectPairs("all", "all"),
        min_collections, seed);
  }
  throw UsageError("expected one of these command lines");
}

}  // namespace
}  // namespace lifeline::stress

int main(int argc, char** argv) {
  try {
    return lifeline::stress::RunCommandLine({argv + 1, argv + argc});
  } catch (const lifeline::UsageError& error) {
    std::fprintf(stderr, "heap_stress: %s\n%s", error.what(), lifeline::stress::kUsage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heap_stress: %s\n", error.what());
    return 1;
  }
}

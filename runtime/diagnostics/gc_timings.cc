#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

#include "lifeline/byte_size.h"
#include "lifeline/diagnostics.h"
#include "runtime/diagnostics/art_format.h"
#include "runtime/os/check.h"
#include "runtime/os/mutex.h"

namespace lifeline {
namespace {

using diagnostics::FormatDuration;

struct SummaryStatistics {
  void Add(uint64_t value) {
    ++count;
    sum += value;
    min = std::min(min, value);
    max = std::max(max, value);
  }
  uint64_t mean() const {
    DCHECK(count != 0);
    return sum / count;
  }

  uint64_t count = 0;
  uint64_t sum = 0;
  uint64_t min = UINT64_MAX;
  uint64_t max = 0;
};

// Buckets values by their seven most significant bits, so a quantile's error is at most 1.6%.
struct Histogram : private SummaryStatistics {
  using SummaryStatistics::count, SummaryStatistics::min, SummaryStatistics::mean,
      SummaryStatistics::max, SummaryStatistics::sum;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the base is private.
  void Add(uint64_t value) {
    SummaryStatistics::Add(value);
    const int dropped_bits = std::max<int>(std::bit_width(value), 7) - 7;
    ++counts[value >> dropped_bits << dropped_bits];
  }
  uint64_t ComputeQuantile(double fraction) const {
    DCHECK(count != 0 && fraction <= 1);
    auto entry = counts.begin();
    for (uint64_t cumulative_count = entry->second; cumulative_count < fraction * count;)
      cumulative_count += (++entry)->second;
    return std::max(entry->first, min);
  }

  std::map<uint64_t, uint64_t> counts;
};

std::string FormatRate(uint64_t bytes, uint64_t ns) {
  return FormatByteSize(ns == 0 ? 0 : static_cast<uint64_t>(1e9 * bytes / ns)) + "/s";
}

std::string FormatRates(uint64_t bytes, uint64_t ns, const char* separator, uint64_t cpu_ns) {
  return FormatRate(bytes, ns) + separator + "per cpu-time: " + FormatRate(bytes, cpu_ns) + "\n";
}

struct CollectorTotals {
  void Add(const CollectionRecord& record) {
    for (const PhaseRecord& phase : record.phases) {
      phase_ns[diagnostics::FormatPhaseName(phase)] += phase.duration_ns;
      if (phase.pause) pauses.Add(phase.duration_ns);
    }
    durations.Add(record.duration_ns);
    freed_bytes.Add(record.freed_bytes + record.freed_large_bytes);
    cpu_ns += record.counts.gc_thread_ns;
    marked_bytes += record.counts.bytes_marked;
    copied_bytes += record.counts.bytes_copied;
  }

  void Dump(const std::string& name, std::ostream& out) const {
    out << "Start Dumping Averages for " << durations.count << " iterations for " << name << "\n";
    std::multimap<uint64_t, std::string, std::greater<>> longest_first;
    for (const auto& [phase, ns] : phase_ns) longest_first.emplace(ns, phase);
    for (const auto& [ns, phase] : longest_first) {
      out << phase << ":\tSum: " << FormatDuration(ns)
          << " Avg: " << FormatDuration(ns / durations.count) << "\n";
    }
    out << "Done Dumping Averages\n";
    if (pauses.count > 0) {
      const auto format = [&](uint64_t ns) { return FormatDuration(ns, pauses.mean()); };
      out << name << " paused:\tSum: " << FormatDuration(pauses.sum) << " 99% C.I. "
          << format(pauses.ComputeQuantile(0.005)) << "-" << format(pauses.ComputeQuantile(0.995))
          << " Avg: " << format(pauses.mean()) << " Max: " << format(pauses.max) << "\n";
    }
    out << name << " freed-bytes: Avg: " << FormatByteSize(freed_bytes.mean())
        << " Max: " << FormatByteSize(freed_bytes.max)
        << " Min: " << FormatByteSize(freed_bytes.min) << "\n"
        << name << " total time: " << FormatDuration(durations.sum)
        << " mean time: " << FormatDuration(durations.mean()) << "\n"
        << name << " freed: " << FormatByteSize(freed_bytes.sum) << "\n"
        << name << " throughput: " << FormatRates(freed_bytes.sum, durations.sum, "  ", cpu_ns)
        << name << " tracing throughput: " << FormatRates(marked_bytes, durations.sum, "  ", cpu_ns)
        << "Cumulative bytes moved " << copied_bytes << "\n";
  }

  std::map<std::string, uint64_t> phase_ns;
  Histogram pauses;
  SummaryStatistics durations;
  SummaryStatistics freed_bytes;
  uint64_t cpu_ns = 0;
  uint64_t marked_bytes = 0;
  uint64_t copied_bytes = 0;
};

}  // namespace

struct GcTimings::Totals {
  os::Mutex mutex;
  std::map<std::string, CollectorTotals> collectors GUARDED_BY(mutex);
  CollectorTotals all GUARDED_BY(mutex);
  SummaryStatistics waits GUARDED_BY(mutex);
  // The durations of the collections that a mutator requested and waited for.
  SummaryStatistics blocking GUARDED_BY(mutex);
  uint64_t used_bytes GUARDED_BY(mutex) = 0;
  uint64_t target_bytes GUARDED_BY(mutex) = 0;
};

GcTimings::GcTimings() : totals_(std::make_unique<Totals>()) {}
GcTimings::~GcTimings() = default;

void GcTimings::OnCollection(const CollectionRecord& record) {
  const os::MutexLock lock(totals_->mutex);
  totals_->collectors[std::string(record.collector)].Add(record);
  totals_->all.Add(record);
  if (record.cause == Cause::kAlloc || record.cause == Cause::kExplicit) {
    totals_->blocking.Add(record.duration_ns);
  }
  totals_->used_bytes = record.used_bytes;
  totals_->target_bytes = std::max(record.target_bytes, record.used_bytes);
}

void GcTimings::OnWait(Cause /*cause*/, uint64_t /*start_ns*/, uint64_t duration_ns) {
  const os::MutexLock lock(totals_->mutex);
  totals_->waits.Add(duration_ns);
}

std::string GcTimings::Dump() const {
  const os::MutexLock lock(totals_->mutex);
  const CollectorTotals& all = totals_->all;
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "Dumping cumulative Gc timings\n";
  for (const auto& [name, collector] : totals_->collectors) collector.Dump(name, out);
  if (all.durations.count > 0) {
    out << "Total time spent in GC: " << FormatDuration(all.durations.sum) << "\n"
        << "Mean GC size throughput: "
        << FormatRates(all.freed_bytes.sum, all.durations.sum, " ", all.cpu_ns)
        << "Total bytes freed " << FormatByteSize(all.freed_bytes.sum) << "\n"
        << "Free memory " << FormatByteSize(totals_->target_bytes - totals_->used_bytes) << "\n"
        << "Total memory " << FormatByteSize(totals_->target_bytes) << "\n";
  }
  out << "Total mutator paused time: " << FormatDuration(all.pauses.sum) << "\n"
      << "Total time waiting for GC to complete: " << FormatDuration(totals_->waits.sum) << "\n"
      << "Total GC count: " << all.durations.count << "\n"
      << "Total GC time: " << FormatDuration(all.durations.sum) << "\n"
      << "Total blocking GC count: " << totals_->blocking.count << "\n"
      << "Total blocking GC time: " << FormatDuration(totals_->blocking.sum) << "\n";
  return out.str();
}

}  // namespace lifeline

#include <algorithm>
#include <ostream>

#include "lifeline/byte_size.h"
#include "lifeline/diagnostics.h"
#include "runtime/diagnostics/art_format.h"

namespace lifeline {
namespace {

using diagnostics::FormatDuration;

std::string FormatWholeMicroseconds(uint64_t ns) { return FormatDuration(ns / 1000 * 1000); }

}  // namespace

// Each line is written with one insertion, so that other threads' output cannot split it.
void GcLog::OnCollection(const CollectionRecord& record) {
  std::string pauses;
  for (const PhaseRecord& phase : record.phases) {
    if (phase.pause)
      pauses += (pauses.empty() ? "" : ",") + FormatWholeMicroseconds(phase.duration_ns);
  }
  const uint64_t total = std::max({record.target_bytes, record.used_bytes, uint64_t{1}});
  out_ << diagnostics::FormatCollectionTitle(record) + " freed " +
              FormatByteSize(record.freed_bytes) + " AllocSpace bytes, " +
              std::to_string(record.freed_large_objects) + "(" +
              FormatByteSize(record.freed_large_bytes) + ") LOS objects, " +
              std::to_string(100 * (total - record.used_bytes) / total) + "% free, " +
              FormatByteSize(record.used_bytes) + "/" + FormatByteSize(total) + ", paused " +
              (pauses.empty() ? "0" : pauses) + " total " +
              FormatWholeMicroseconds(record.duration_ns) + "\n"
       << std::flush;
}

void GcLog::OnWait(Cause cause, uint64_t /*start_ns*/, uint64_t duration_ns) {
  constexpr uint64_t kMinLoggedWaitNs = 5'000'000;
  if (duration_ns < kMinLoggedWaitNs) return;
  out_ << "WaitForGcToComplete blocked for " + FormatDuration(duration_ns) + " for cause " +
              std::string(NameOf(cause)) + "\n"
       << std::flush;
}

}  // namespace lifeline

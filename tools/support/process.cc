#include "tools/support/process.h"

#include <cerrno>
#include <ctime>
#include <fstream>
#include <string>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"

namespace lifeline::tools {

void SleepUntilNs(uint64_t deadline_ns) {
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  const timespec deadline{static_cast<time_t>(deadline_ns / kNsPerSecond),
                          static_cast<long>(deadline_ns % kNsPerSecond)};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr) == EINTR) {
  }
}

// If the kernel rejects the write, the peak includes start-up, which can only overstate it.
void ResetPeakRss() { std::ofstream("/proc/self/clear_refs") << "5"; }

// getrusage is unsuitable: its peak survives exec, so it may be that of the parent process.
uint64_t GetPeakRssBytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string token; status >> token;) {
    if (token == "VmHWM:" && status >> kibibytes) return kibibytes * kKiB;
  }
  throw Error("cannot read the peak RSS from /proc/self/status; mount /proc");
}

}  // namespace lifeline::tools

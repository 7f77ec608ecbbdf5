#pragma once

// Clocks and resource usage of the current process.

#include <cstdint>

#include "runtime/os/clock.h"

namespace lifeline::tools {

// The clock of the heap's cycle records.
using os::GetMonotonicNs;

// Sleeps until GetMonotonicNs() reaches `deadline_ns`, even if signals interrupt the sleep.
void SleepUntilNs(uint64_t deadline_ns);

// Returns the user and system time of all threads, including those that have exited.
inline uint64_t GetProcessCpuNs() { return os::ReadClock(CLOCK_PROCESS_CPUTIME_ID); }

// Sets the peak resident set size to the current one.
void ResetPeakRss();
// Throws Error if /proc is not mounted.
uint64_t GetPeakRssBytes();

}  // namespace lifeline::tools

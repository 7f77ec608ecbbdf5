#pragma once

#include <algorithm>
#include <cstdint>

#include "lifeline/statistics.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/thread/thread.h"

namespace lifeline {

struct TimeSampling {
  uint64_t (*read_clock_ns)();
  // On average, one call in this many is timed.
  uint32_t period;
  // A longer sample is truncated, because the thread was probably descheduled during it.
  uint64_t max_sample_ns = UINT64_MAX;
};

// Returns `body()`, and adds an estimate of its duration to Statistics::slow_path_ns. Reading a
// clock costs about as much as a slow path does. So it times a random sample of the calls,
// subtracts the cost of one reading, and scales the result by the period.
template <typename Body>
auto TimeSlowPath(Thread& thread, Counters& counters, TimeSampling sampling, Body body) {
  if (thread.NextRandom() % sampling.period != 0) return body();
  sampling.read_clock_ns();  // The first reading is slower than the next two.
  const uint64_t calibration_ns = sampling.read_clock_ns();
  const uint64_t start_ns = sampling.read_clock_ns();
  const auto result = body();
  const uint64_t gross_ns = std::min(sampling.read_clock_ns() - start_ns, sampling.max_sample_ns);
  const uint64_t net_ns = gross_ns - std::min(gross_ns, start_ns - calibration_ns);
  counters.Add(&Statistics::slow_path_ns, net_ns * sampling.period);
  return result;
}

}  // namespace lifeline

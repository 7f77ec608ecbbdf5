#pragma once

#include <cstdint>
#include <vector>

#include "bpf/counters.h"

namespace lifeline::bpf {

// The summary of a latency histogram, in microseconds. Without samples, every value is zero.
struct Latency {
  // The number of samples from `from_us` up to twice that.
  struct Octave {
    double from_us;
    uint64_t count;
  };

  explicit Latency(const Histogram& histogram);

  uint64_t count = 0;
  double total_us = 0;
  double p50_us = 0;
  double p90_us = 0;
  double p99_us = 0;
  double max_us = 0;
  std::vector<Octave> octaves;  // From the first that has a sample to the last that has one.
};

}  // namespace lifeline::bpf

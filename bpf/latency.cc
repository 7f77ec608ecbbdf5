#include "bpf/latency.h"

#include <algorithm>
#include <numeric>

namespace lifeline::bpf {
namespace {

constexpr double kNsPerUs = 1000;

// Returns the lower bound of `bucket`. This is the inverse of GetBucketIndex in probe.bpf.c.
uint64_t GetBucketMinNs(uint64_t bucket) {
  const uint64_t shift = std::max<uint64_t>(bucket / kSubBuckets, 1) - 1;
  return (bucket - shift * kSubBuckets) << shift;
}

double ComputePercentileUs(const Histogram& histogram, uint64_t count, int percent) {
  const uint64_t rank = (count * percent + 99) / 100;
  size_t bucket = 0;
  for (uint64_t cumulative_count = histogram.buckets[0]; cumulative_count < rank;)
    cumulative_count += histogram.buckets[++bucket];
  return static_cast<double>(std::midpoint(GetBucketMinNs(bucket), GetBucketMinNs(bucket + 1))) /
         kNsPerUs;
}

}  // namespace

Latency::Latency(const Histogram& histogram)
    : count(std::reduce(std::begin(histogram.buckets), std::end(histogram.buckets))),
      total_us(histogram.total_ns / kNsPerUs),
      p50_us(ComputePercentileUs(histogram, count, 50)),
      p90_us(ComputePercentileUs(histogram, count, 90)),
      p99_us(ComputePercentileUs(histogram, count, 99)),
      max_us(ComputePercentileUs(histogram, count, 100)) {
  uint64_t cumulative_count = 0;
  for (size_t first = 0; cumulative_count < count; first += kSubBuckets) {
    const uint64_t samples =
        std::reduce(histogram.buckets + first, histogram.buckets + first + kSubBuckets);
    cumulative_count += samples;
    if (cumulative_count > 0) octaves.push_back({GetBucketMinNs(first) / kNsPerUs, samples});
  }
}

}  // namespace lifeline::bpf

#pragma once

#include <cstdint>

namespace lifeline::workloads {

// The SplitMix64 generator. Unlike the distributions of <random>, it gives the same sequence on
// every platform and in the Java peers. Next() never repeats a value within its period of 2^64.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  // Returns a value in [0, bound).
  uint32_t NextBelow(uint32_t bound) { return static_cast<uint32_t>((Next() >> 32) * bound >> 32); }

 private:
  uint64_t state_;
};

}  // namespace lifeline::workloads

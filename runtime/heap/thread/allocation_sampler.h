#pragma once

#include <array>
#include <cstdint>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"

namespace lifeline {

// Chooses which of one thread's allocations to sample, as a Poisson process over the allocated
// bytes. It truncates the thread's buffer at the next chosen byte, which sends that object to the
// slow path, so the fast path needs no counter. Sampling only at real refills would synchronize
// with the period of a loop.
class AllocationSampler {
 public:
  explicit AllocationSampler(uint32_t seed) : random_(seed) {}

  // For an allocation of `bytes`, with a mean of `interval` bytes between samples, or 0 for none.
  // Restores the buffer's real end. Returns the number of allocated bytes that this object
  // represents, which is 0 unless it is sampled.
  uint64_t OnSlowPathEntry(MutatorState& state, uint64_t bytes, uint32_t interval);
  // Truncates the buffer again, if the next chosen byte lies in it.
  void OnSlowPathExit(MutatorState& state, uint64_t bytes, uint32_t interval);
  // Whether it may have left a buffer truncated.
  bool has_been_enabled() const { return has_been_enabled_; }

 private:
  struct Truncation {
    uint32_t end = 0;
    uint32_t real_end = 0;
  };

  // Returns the exponentially distributed distance to the next chosen byte.
  uint64_t DrawDistance(uint32_t interval);

  // Index 0 is for the TLAB, and the others are for MutatorState::runs.
  std::array<Truncation, 1 + kLargestRunObject / kObjectAlignment> truncations_ = {};
  uint64_t random_;
  bool has_been_enabled_ = false;
};

}  // namespace lifeline



#include "runtime/heap/thread/allocation_sampler.h"

#include <cmath>
#include <cstddef>
#include <utility>

#include "runtime/heap/space/bump_allocation.h"

namespace lifeline {
namespace {

size_t GetBufferIndex(const MutatorState& state, uint64_t bytes) {
  const bool is_from_run = state.barrier == Barrier::kRuns && bytes <= kLargestRunObject;
  return is_from_run ? bytes / kObjectAlignment : 0;
}

Tlab& GetBuffer(MutatorState& state, size_t index) {
  return index == 0 ? state.tlab : state.runs[index - 1];
}

}  // namespace

uint64_t AllocationSampler::DrawDistance(uint32_t interval) {
  // Knuth's linear congruential generator, of which only the high bits are used.
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  const double uniform = std::ldexp(static_cast<double>((random_ >> 11) + 1), -53);
  return static_cast<uint64_t>(-std::log(uniform) * interval);
}

uint64_t AllocationSampler::OnSlowPathEntry(MutatorState& state, uint64_t bytes,
                                            uint32_t interval) {
  const size_t index = GetBufferIndex(state, bytes);
  Tlab& buffer = GetBuffer(state, index);
  const Truncation truncation = std::exchange(truncations_[index], {});
  const uint32_t unsampled_bytes = GetRemainingBytes(buffer);
  // A collection may have retired the buffer. The distribution is memoryless, so a new draw is as
  // good as the one that was lost.
  const bool is_truncated = truncation.end != 0 && buffer.end == truncation.end;
  if (is_truncated) buffer.end = truncation.real_end;
  if (interval == 0 || bytes <= unsampled_bytes) return 0;
  if (!is_truncated && DrawDistance(interval) >= bytes - unsampled_bytes) return 0;
  const double probability = -std::expm1(-static_cast<double>(bytes) / interval);
  return static_cast<uint64_t>(static_cast<double>(bytes) / probability);
}

void AllocationSampler::OnSlowPathExit(MutatorState& state, uint64_t bytes, uint32_t interval) {
  if (interval == 0) return;
  has_been_enabled_ = true;
  const size_t index = GetBufferIndex(state, bytes);
  Tlab& buffer = GetBuffer(state, index);
  const uint64_t distance = DrawDistance(interval) / kObjectAlignment * kObjectAlignment;
  if (distance >= GetRemainingBytes(buffer)) return;
  truncations_[index] = {static_cast<uint32_t>(buffer.top + distance), buffer.end};
  buffer.end = truncations_[index].end;
}

}  // namespace lifeline

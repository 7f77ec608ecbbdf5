#pragma once

#include <algorithm>
#include <cstdint>

namespace lifeline {

// Returns `minuend` - `subtrahend`, or 0 if that would be negative.
constexpr uint64_t SubtractSaturating(uint64_t minuend, uint64_t subtrahend) {
  return minuend - std::min(minuend, subtrahend);
}

}  // namespace lifeline

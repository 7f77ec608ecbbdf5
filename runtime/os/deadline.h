#pragma once

#include <algorithm>
#include <chrono>

namespace lifeline::os {

// Returns the time at which `timeout` expires. The timeout is clamped to 100 years, so that an
// infinite one does not overflow into the past.
inline std::chrono::steady_clock::time_point ComputeDeadline(std::chrono::nanoseconds timeout) {
  return std::chrono::steady_clock::now() +
         std::clamp<std::chrono::nanoseconds>(timeout, {}, std::chrono::years(100));
}

}  // namespace lifeline::os

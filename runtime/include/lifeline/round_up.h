#pragma once

#include <cstdint>

namespace lifeline {

// Returns the smallest multiple of `alignment` that is at least `value`. `alignment` must be a
// power of two.
template <typename T>
constexpr T RoundUp(T value, uint64_t alignment) {
  return static_cast<T>((value + alignment - 1) & ~(alignment - 1));
}

}  // namespace lifeline

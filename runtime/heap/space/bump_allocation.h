#pragma once

// Bump-pointer allocation from a buffer that one thread owns.

#include <cstdint>

#include "lifeline/fast_path.h"
#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"

namespace lifeline {

inline uint32_t GetRemainingBytes(const Tlab& buffer) {
  DCHECK(buffer.top <= buffer.end);
  return buffer.end - buffer.top;
}

// Returns the offset of the next `bytes` of `buffer`, or 0 if they do not fit.
inline Offset BumpAllocate(Tlab& buffer, uint32_t bytes) {
  if (bytes > GetRemainingBytes(buffer)) return 0;
  buffer.top += bytes;
  return buffer.top - bytes;
}

}  // namespace lifeline

#pragma once

#include <cstdint>

namespace lifeline::recorder {

// Returns the size of the largest Java heap that a recording can fill without swapping or exceeding
// a cgroup limit or `ulimit -v`. The result may be 0.
uint64_t ComputeMaxHeapBytes();

}  // namespace lifeline::recorder

#pragma once

#include <sched.h>

#include <cstdint>
#include <cstring>

namespace lifeline::os {

// Returns the cores that the calling thread may run on. std::thread::hardware_concurrency ignores
// the affinity mask.
inline cpu_set_t GetUsableCores() {
  cpu_set_t set;
  // The call fails only if the machine has more cores than a cpu_set_t holds.
  if (sched_getaffinity(0, sizeof(set), &set) != 0) std::memset(&set, 0xff, sizeof(set));
  return set;
}

inline uint32_t CountUsableCores() {
  const cpu_set_t set = GetUsableCores();
  return CPU_COUNT(&set);
}

}  // namespace lifeline::os

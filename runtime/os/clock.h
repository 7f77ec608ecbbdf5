#pragma once

#include <cstdint>
#include <ctime>

namespace lifeline::os {

// Returns the time of `clock` in nanoseconds.
inline uint64_t ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

inline uint64_t GetMonotonicNs() { return ReadClock(CLOCK_MONOTONIC); }
inline uint64_t GetThreadCpuNs() { return ReadClock(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace lifeline::os

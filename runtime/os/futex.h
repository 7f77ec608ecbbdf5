#pragma once

// Waits for a condition on a 32-bit word. Unlike std::atomic::wait, these functions are
// async-signal-safe, and the caller chooses whether to spin.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

#include "runtime/os/clock.h"

namespace lifeline::os {

// This bit is set in a word on which a thread sleeps, so that most updates need no system call.
inline constexpr uint32_t kHasWaiters = 1U << 31;

// Sleeps until `is_done` returns true for the value of `word`.
template <typename Predicate>
void WaitUntil(std::atomic<uint32_t>& word, Predicate is_done) {
  for (uint32_t value = word; !is_done(value); value = word) {
    if (!word.compare_exchange_strong(value, value | kHasWaiters)) continue;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value | kHasWaiters, nullptr, nullptr, 0);
  }
}

// Like WaitUntil, but first spins for about as long as sleeping and waking would take.
template <typename Predicate>
void SpinThenWaitUntil(std::atomic<uint32_t>& word, Predicate is_done) {
  constexpr uint64_t kSpinNs = 20'000;
  if (is_done(word.load())) return;
  for (const uint64_t start = GetMonotonicNs(); GetMonotonicNs() - start < kSpinNs;) {
    if (is_done(word.load())) return;
  }
  WaitUntil(word, is_done);
}

// Call this after an update of `word` that cleared kHasWaiters.
inline void WakeWaiters(std::atomic<uint32_t>& word, uint32_t previous_value) {
  if ((previous_value & kHasWaiters) == 0) return;
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

// Clears `bits` in `word`, and wakes the threads that wait on it.
inline void ClearAndWake(std::atomic<uint32_t>& word, uint32_t bits) {
  WakeWaiters(word, word.fetch_and(~(bits | kHasWaiters)));
}

}  // namespace lifeline::os

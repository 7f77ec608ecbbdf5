#pragma once

// The hook through which tests observe the heap's state transitions, and delay or block a thread at
// one of them.

#include <atomic>
#include <string_view>

namespace lifeline::os {

// The hook may be called in a signal handler, in a pause, and on any thread of any heap.
using SyncPointHook = void (*)(std::string_view name);

inline std::atomic<SyncPointHook> sync_point_hook = nullptr;

inline void HitSyncPoint(std::string_view name) {
  // The load is relaxed so that the hook adds no ordering that could hide a race.
  if (const SyncPointHook hook = sync_point_hook.load(std::memory_order_relaxed)) [[unlikely]] {
    hook(name);
  }
}

}  // namespace lifeline::os

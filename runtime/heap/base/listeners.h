#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "lifeline/listener.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Dispatches events to a heap's listeners, one event at a time. Thread-safe.
class Listeners {
 public:
  void Add(Listener& listener) {
    const os::MutexLock lock(mutex_);
    listeners_.push_back(&listener);
    UpdateSamplingInterval();
  }
  void Remove(Listener& listener) {
    const os::MutexLock lock(mutex_);
    std::erase(listeners_, &listener);
    UpdateSamplingInterval();
  }
  // The shortest allocation sampling interval that a listener requests, in bytes, or 0 for none.
  uint32_t sampling_interval() const { return sampling_interval_; }
  bool IsDetailRequested() {
    const os::MutexLock lock(mutex_);
    return std::ranges::any_of(listeners_, &Listener::WantsDetail);
  }
  // Calls `callback(listener)` for each listener.
  template <typename Callback>
  void Notify(Callback callback) {
    const os::MutexLock lock(mutex_);
    for (Listener* listener : listeners_) callback(*listener);
  }

 private:
  void UpdateSamplingInterval() REQUIRES(mutex_) {
    uint32_t min_interval = 0;
    for (const Listener* listener : listeners_) {
      const uint32_t requested_interval = listener->SamplingInterval();
      if (requested_interval != 0 && (min_interval == 0 || requested_interval < min_interval))
        min_interval = requested_interval;
    }
    sampling_interval_ = min_interval;
  }

  std::atomic<uint32_t> sampling_interval_ = 0;
  os::ForkSafeMutex mutex_;
  std::vector<Listener*> listeners_ GUARDED_BY(mutex_);
};

}  // namespace lifeline

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/os/fork.h"
#include "runtime/os/mapping.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The slots of every Global of one heap. They form one array, so that scanning them is one loop.
// Thread-safe.
class GlobalRoots {
 public:
  static constexpr size_t kCapacity = 16UZ << 20;

  GlobalRoots() : slots_(kCapacity, "global handles") {}

  // Throws Error if kCapacity slots are in use.
  Ref* AddSlot(Ref value) EXCLUDES(mutex_);
  void RemoveSlot(Ref* slot) EXCLUDES(mutex_);

  // Calls `visit(slots)` once. Free slots are among them, and are null. No slot is added or removed
  // during the call.
  template <typename Visit>
  void VisitSlots(const Visit& visit) EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    visit(std::span<Ref>(slots_.data(), slot_count_));
  }

 private:
  os::ForkSafeMutex mutex_;
  const os::LazyArray<Ref> slots_;
  size_t slot_count_ GUARDED_BY(mutex_) = 0;
  std::vector<Ref*> free_slots_ GUARDED_BY(mutex_);
};

}  // namespace lifeline

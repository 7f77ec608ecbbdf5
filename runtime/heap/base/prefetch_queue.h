#pragma once

#include <array>
#include <cstddef>

#include "runtime/os/check.h"

namespace lifeline {

inline void PrefetchObject(const std::byte* object) {
  __builtin_prefetch(object);
  // Half of all small objects have fields in the next cache line.
  __builtin_prefetch(object + 32);
}

// A FIFO queue of entries whose objects are being prefetched. The delay between Push and Pop hides
// the cache miss.
template <typename Entry>
class PrefetchQueue {
 public:
  bool empty() const { return head_ == tail_; }
  bool full() const { return tail_ - head_ == kCapacity; }

  void Push(const std::byte* object, Entry entry) {
    DCHECK(!full());
    PrefetchObject(object);
    entries_[tail_++ % kCapacity] = entry;
  }
  Entry Pop() {
    DCHECK(!empty());
    return entries_[head_++ % kCapacity];
  }

 private:
  static constexpr size_t kCapacity = 32;

  size_t head_ = 0;
  size_t tail_ = 0;
  std::array<Entry, kCapacity> entries_;
};

}  // namespace lifeline

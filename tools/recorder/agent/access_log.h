#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/os/mapping.h"

namespace lifeline::recorder {

// The ring buffer to which LifelineHooks.java appends a record for each reference store and sampled
// read, without taking a lock or leaving Java code.
class AccessLog {
 public:
  static constexpr uint64_t kCapacity = 1 << 23;

  // Flags in Record::location. The lower bits are an array index, a field offset or, with
  // kNumberedField, a field number that the Rewriter assigned.
  static constexpr uint32_t kRead = 1U << 31;
  static constexpr uint32_t kNumberedField = 1U << 30;

  struct Record {
    // A compressed oop, like `value`. Written last, so nonzero means complete.
    uint32_t holder;
    uint32_t value;
    uint32_t location;
    // The low bits of the heap top, in 8-byte words. They order the access among allocations.
    uint32_t top;
  };

  const void* cursor_address() const { return &cursor_; }
  const void* records_address() const { return &records_[0]; }
  uint64_t pending() const { return cursor_ - drained_; }

  // Calls `visit` for each new record, and clears it. The program must be suspended. Records are
  // lost if a thread stopped while writing one or if the buffer wrapped around; the next snapshot
  // repairs those stores.
  void Drain(auto visit) {
    const uint64_t end = cursor_;
    for (uint64_t i = end - std::min(end - drained_, kCapacity); i < end; ++i) {
      const Record record = std::exchange(records_[i % kCapacity], {});
      if (record.holder != 0) visit(record);
    }
    drained_ = end;
  }

 private:
  os::LazyArray<Record> records_{kCapacity, "the recorder's access log"};
  uint64_t drained_ = 0;
  alignas(64) std::atomic<uint64_t> cursor_ = 0;
};

}  // namespace lifeline::recorder

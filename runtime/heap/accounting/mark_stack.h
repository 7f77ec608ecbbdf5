#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// The work list of a trace: a stack of object or slot offsets. Its address range is reserved for
// the worst case and becomes resident only as it is used, so a push needs no overflow test.
class MarkStack {
 public:
  // A trace pushes each entry at most once, and each stands for `bytes_per_entry` or more of the
  // heap. The one extra entry lets a branch-free push write above the top.
  MarkStack(uint64_t heap_limit, uint32_t bytes_per_entry)
      : entries_(heap_limit / bytes_per_entry + 1, "the mark stack"), top_(entries_.data()) {}

  bool empty() const { return top_ == bottom(); }
  size_t size() const { return top_ - bottom(); }

  void Push(Offset entry) {
    *top_ = entry;
    set_top(top_ + 1);
  }
  Offset Pop() {
    DCHECK(!empty());
    return *--top_;
  }

  // An inner loop keeps its own copy of the top in a register, and stores it back at its end.
  Offset* bottom() const { return entries_.data(); }
  Offset* top() const { return top_; }
  void set_top(Offset* top) {
    DCHECK(top >= bottom() && (top - bottom()) * sizeof(Offset) <= entries_.bytes().size());
    top_ = top;
  }

  // Releases the stack's memory to the kernel. Its entries are lost.
  void Trim() { os::DiscardPages(entries_.bytes()); }

 private:
  os::LazyArray<Offset> entries_;
  Offset* top_;
};

}  // namespace lifeline

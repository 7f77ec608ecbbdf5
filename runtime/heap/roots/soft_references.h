#pragma once

#include <cstdint>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/attached_thread.h"

namespace lifeline {

// A soft reference holds its referent in an ordinary field at this offset, so tracing needs no
// policy for it. Its weak table entry lets the heap find it when memory runs out.
inline constexpr uint32_t kSoftReferentOffset = kHeaderBytes;

// Stores `referent` in the soft reference `reference`, with the write barrier.
void SetSoftReferent(const MutatorState& state, Ref reference, Ref referent);

// For the lifetime of this object, collections treat soft references as weak ones. The constructor
// and the destructor are safepoints.
class ScopedWeakSoftReferences {
 public:
  ScopedWeakSoftReferences(WeakTable& table, AttachedThread& thread);
  ScopedWeakSoftReferences(const ScopedWeakSoftReferences&) = delete;
  ScopedWeakSoftReferences& operator=(const ScopedWeakSoftReferences&) = delete;
  ~ScopedWeakSoftReferences();

 private:
  WeakTable& table_;
  AttachedThread& thread_;
};

}  // namespace lifeline

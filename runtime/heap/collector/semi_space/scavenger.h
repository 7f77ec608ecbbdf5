#pragma once

#include <cstddef>
#include <cstdint>

#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_stack.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/collector/evacuation_stats.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// The destination of a scavenge's copies. It allocates pages from the copy reserve.
class ToSpace {
 public:
  // Returns the offset of `bytes` of memory, or 0 if the moving space has no free address range.
  virtual Offset Allocate(uint32_t bytes) = 0;
  // Frees the pages that were allocated and not used.
  virtual void Finish() {}

 protected:
  ~ToSpace() = default;
};

// A stop-the-world copying trace of the whole moving space, with forwarding addresses in lock
// words. An object that is pinned, or that does not fit in the to-space, is marked in place.
class Scavenger final : private WeakProcessingVisitor {
 public:
  explicit Scavenger(const CollectorContext& context);

  // In a pause: runs a whole collection. Afterwards, exactly the survivors are marked.
  void Collect(Cycle& cycle, ToSpace& to_space);
  void Trim() { stack_.Trim(); }

 private:
  Ref FindSurvivor(Ref object) override;
  Ref KeepAlive(Ref object) override;
  void Drain() override;

  // Copies or marks `object` if this is its first visit. Returns its new address.
  Offset Visit(Offset object);
  void MarkAndPushSlots(Offset object);

  const CollectorContext context_;
  HeapSpaces& spaces_ = context_.spaces;
  std::byte* const base_;
  const Extent movable_;
  EvacuationStats evacuation_stats_;
  ToSpace* to_space_ = nullptr;
  // Holds the slots whose referents have yet to be visited. Each slot is pushed once.
  MarkStack stack_;
  uint64_t marked_bytes_ = 0;
};

}  // namespace lifeline

#pragma once

// Code shared by the collectors that copy one object at a time.

#include <algorithm>
#include <cstddef>
#include <span>

#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {

// A reference that the trace has yet to follow: the slot that holds it, and its referent.
struct Edge {
  Offset slot;
  Offset target;
};

// In a pause: replaces each non-null root with `visit(root)`.
template <typename Visit>
void UpdateRoots(const CollectorContext& context, Visit visit) {
  constexpr size_t kPrefetchDistance = 16;
  context.VisitRoots(RootAccess::kUpdate, [&](std::span<Ref> slots) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const Ref ahead = slots[std::min(i + kPrefetchDistance, slots.size() - 1)];
      __builtin_prefetch(context.spaces.reservation.base() + ToOffset(ahead));
      if (slots[i] != Ref::kNull) slots[i] = Ref{visit(ToOffset(slots[i]))};
    }
  });
}

}  // namespace lifeline

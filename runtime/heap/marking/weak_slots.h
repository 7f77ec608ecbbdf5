#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {

// Returns whether marking must skip the slot at `offset` in `holder`, because the binding declares
// it weak. If its referent is unmarked, it also reports `holder` for reference processing. For a
// binding without weak slots it compiles to nothing.
inline bool SkipWeakSlot(const std::byte* base, const MarkBitmap& marks, Offset holder,
                         uint32_t offset) {
  if (!ObjectModel::IsWeakSlot(base, holder, offset)) return false;
  if (!marks.IsMarked(LoadWord(base + holder, offset))) ObjectModel::DiscoverReference(holder);
  return true;
}

}  // namespace lifeline

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/heap_view.h"
#include "lifeline/ref.h"
#include "lifeline/round_up.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/class_table.h"

namespace lifeline {

// Reads native objects for the verifier and for HeapView. It works from each class's ClassInfo and
// not from its ObjectLayout, so that a fault in the collectors' object model cannot hide itself.
class NativeObjectInspector {
 public:
  NativeObjectInspector(const ClassTable& classes, const std::byte* base)
      : classes_(classes), base_(base) {}

  uint32_t ReadWord(Ref object, uint32_t offset) const {
    uint32_t word = 0;
    std::memcpy(&word, base_ + ToOffset(object) + offset, sizeof word);
    return word;
  }

  // Throws UsageError if the object's class word is not defined.
  const ClassInfo& GetClass(Ref object) const {
    return classes_.GetClass(ReadWord(object, kClassWordOffset));
  }
  std::string GetClassName(Ref object) const { return GetClass(object).name; }

  // The result has 64 bits, so that a corrupt length cannot wrap around.
  uint64_t ComputeSize(const ClassInfo& type, Ref object) const {
    if (type.kind == ClassKind::kInstance) return RoundUp(type.fields_end, kObjectAlignment);
    const uint32_t length = ReadWord(object, kLengthOffset);
    return type.kind == ClassKind::kArray ? ArrayBytes(SizeOf(type.element), length)
                                          : StringBytes(length / 2, length % 2 == 0);
  }

  uint64_t FindSize(Ref object) const {
    const ClassInfo* const type = classes_.FindClass(ReadWord(object, kClassWordOffset));
    return type == nullptr ? 0 : ComputeSize(*type, object);
  }

  template <typename Visit>
  void ForEachReference(Ref object, Visit&& visit) const {
    detail::ForEachReference(GetClass(object), base_ + ToOffset(object), visit);
  }

 private:
  const ClassTable& classes_;
  const std::byte* base_;
};

}  // namespace lifeline

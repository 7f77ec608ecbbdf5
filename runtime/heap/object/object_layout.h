#pragma once

#include <array>
#include <cstdint>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/ref.h"

namespace lifeline {

enum class LayoutKind : uint8_t {
  kPlain,  // An instance whose references all fit in ObjectLayout::slot_bitmap.
  kWide,   // An instance with references at higher offsets, which ClassInfo::references lists.
  kReferenceArray,
  kPrimitiveArray,
  kString,
};

// What the collectors need to know of one class of the native binding: the size of its objects and
// the offsets of their references. A class word is the offset of its layout, which never moves.
struct alignas(32) ObjectLayout {
  static constexpr uint32_t kSlotBitmapEnd = kHeaderBytes + 64 * sizeof(Ref);
  static constexpr uint8_t kMaxListedSlots = 8;
  static constexpr uint8_t kUnlisted = UINT8_MAX;

  // Bit i is set if there is a reference at offset kHeaderBytes + 4 * i.
  uint64_t slot_bitmap = 0;
  // The size of an instance, or of the header of an array or a string.
  uint32_t bytes = 0;
  LayoutKind kind = LayoutKind::kPlain;
  // Both are 0 for an instance, so that one formula gives every object's size. A branch on `kind`
  // would be mispredicted often, since the marker meets classes in no regular order.
  uint8_t element_bytes = 0;
  uint8_t length_offset = 0;
  // For the same reason, the offsets of up to kMaxListedSlots references are also listed here.
  // `listed_count` is kUnlisted if there are more, or if an offset does not fit in a byte.
  uint8_t listed_count = 0;
  std::array<uint8_t, kMaxListedSlots> listed_offsets = {};
  const ClassInfo* info = nullptr;
};
static_assert(sizeof(ObjectLayout) == 32, "boot images store class words, which depend on it");

}  // namespace lifeline

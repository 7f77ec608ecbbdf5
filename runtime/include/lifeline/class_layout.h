#pragma once

// ART's object layout, as constants and pure functions. Offsets are in bytes from the object's
// start.

#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/round_up.h"

namespace lifeline {

inline constexpr uint32_t kObjectAlignment = 8;
inline constexpr uint32_t kClassWordOffset = 0;
inline constexpr uint32_t kLockWordOffset = 4;
inline constexpr uint32_t kHeaderBytes = 8;
// The 32-bit word that holds an array's length. In a string it holds length * 2, plus 1 if the
// string has two bytes per character.
inline constexpr uint32_t kLengthOffset = 8;
inline constexpr uint32_t kStringDataOffset = 16;
// Primitive arrays and strings of at least this size are allocated in the large object space.
inline constexpr uint32_t kLargeObjectBytes = 12 * 1024;

// The enumerators are in the order in which LayOutFields assigns offsets.
enum class FieldType : uint8_t {
  kReference,
  kLong,
  kDouble,
  kInt,
  kFloat,
  kChar,
  kShort,
  kBoolean,
  kByte,
};

constexpr uint32_t SizeOf(FieldType type) {
  if (type == FieldType::kLong || type == FieldType::kDouble) return 8;
  if (type == FieldType::kChar || type == FieldType::kShort) return 2;
  return type >= FieldType::kBoolean ? 1 : 4;
}

constexpr uint32_t ArrayDataOffset(uint32_t element_bytes) { return element_bytes == 8 ? 16 : 12; }

constexpr uint64_t ArrayBytes(uint32_t element_bytes, uint64_t length) {
  return RoundUp(ArrayDataOffset(element_bytes) + element_bytes * length, kObjectAlignment);
}

constexpr uint64_t StringBytes(uint64_t length, bool compressed) {
  return RoundUp(kStringDataOffset + (compressed ? length : 2 * length), kObjectAlignment);
}

struct FieldLayout {
  std::vector<uint32_t> offsets;  // `offsets[i]` is the offset of `fields[i]`.
  // The offset at which a subclass's fields start. The instance size is this rounded up to
  // kObjectAlignment.
  uint32_t end = 0;
};

// Assigns offsets to a class's declared `fields`, after the inherited fields, which end at `start`.
// References come first, then primitives by decreasing size. Small fields fill the alignment gaps
// that larger ones leave.
FieldLayout LayOutFields(std::span<const FieldType> fields, uint32_t start = kHeaderBytes);

}  // namespace lifeline

#pragma once

// Class descriptors. A ClassSpec defines a class, and a ClassInfo describes the resulting layout.

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/ref.h"

namespace lifeline {

// Class and ArrayClass identify a class of one heap, for that heap's lifetime. Pass them by value.
struct Class {
  uint32_t word = 0;   // The class word, at kClassWordOffset in each instance.
  uint32_t bytes = 0;  // The size of an instance.
};
struct ArrayClass {
  uint32_t word = 0;
  uint16_t element_bytes = 0;
  bool primitive = false;
};

// A field that holds a T: Ref, or the C++ type of a primitive. Get one from Heap::FindField.
template <typename T>
struct Field {
  uint32_t offset = 0;
};

namespace detail {

// Whether a field of `type` can be accessed as a Field<T>.
template <typename T>
constexpr bool IsFieldTypeCompatible(FieldType type) {
  if constexpr (std::is_same_v<T, Ref>) {
    return type == FieldType::kReference;
  } else {
    const bool floating = type == FieldType::kFloat || type == FieldType::kDouble;
    return type != FieldType::kReference && SizeOf(type) == sizeof(T) &&
           floating == std::is_floating_point_v<T>;
  }
}

}  // namespace detail

struct FieldSpec {
  std::string name;
  FieldType type = FieldType::kReference;
};

struct ClassSpec {
  std::string name;
  std::vector<FieldSpec> fields = {};
  std::optional<Class> super = {};
};

enum class ClassKind : uint8_t { kInstance, kArray, kString };

struct FieldInfo {
  std::string name;
  FieldType type;
  uint32_t offset;
};

struct ClassInfo {
  std::string name;
  ClassKind kind = ClassKind::kInstance;
  uint32_t word = 0;
  const ClassInfo* super = nullptr;
  // Inherited fields come first. Each class's fields are in declaration order.
  std::vector<FieldInfo> fields = {};
  std::vector<uint32_t> references = {};  // The offsets of the reference fields, ascending.
  uint32_t fields_end = kHeaderBytes;
  FieldType element = FieldType::kByte;  // The element type, if `kind` is kArray.
};

}  // namespace lifeline

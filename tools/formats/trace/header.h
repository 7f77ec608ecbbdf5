#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lifeline/class_layout.h"

namespace lifeline::trace {

inline constexpr uint32_t kMaxClasses = 65535;
inline constexpr uint16_t kNoSuperclass = 65535;
// Inherited fields count again in each subclass, for both limits.
inline constexpr uint32_t kMaxFieldsPerClass = 65535;
inline constexpr uint32_t kMaxTotalFields = 1 << 21;
inline constexpr uint32_t kMaxSuperclasses = 255;

// The class of the arrays in which the recorder keeps loaded classes and spilled slots.
inline constexpr const char* kRootTableName = "lifeline.Roots[]";

// The numeric values are part of the file format, as are those of FieldType.
enum class ClassKind : uint8_t { kInstance = 0, kArray = 1, kString = 2 };

struct Field {
  std::string name;
  FieldType type = FieldType::kReference;

  bool operator==(const Field&) const = default;
};

struct Class {
  // The name as Java source writes it, such as "java.util.HashMap$Node" or "int[]". Classes from
  // different loaders may share a name.
  std::string name;
  ClassKind kind = ClassKind::kInstance;
  FieldType element = FieldType::kReference;  // Arrays only.
  uint16_t superclass = kNoSuperclass;        // Instances only: index of an earlier class.
  std::vector<Field> fields = {};             // Instances only; excludes inherited fields.

  bool operator==(const Class&) const = default;
};

// The class table and totals of a trace. Byte counts use ART's object sizes.
struct Header {
  std::vector<Class> classes;
  uint64_t peak_live_bytes = 0;  // The maximum over all marks.
  uint64_t starting_bytes = 0;   // Allocated while the starting heap is built.
  uint64_t allocated_bytes = 0;  // Allocated after that.
  uint64_t event_count = 0;      // Includes the events of the starting heap.
  uint64_t snapshot_count = 0;
  uint32_t slot_count = 1;  // One more than the highest slot in use.

  bool operator==(const Header&) const = default;
};

std::string EncodeHeader(const Header& header);
// Validates every index and limit, and throws an Error that names the first violation.
Header DecodeHeader(std::string_view bytes);

// The size and reference count of a class's objects, derived from the class and its superclasses.
struct TypeLayout {
  // Returns the size of an object in bytes. `length` applies to arrays and strings, and `wide`
  // (2-byte characters) to strings.
  uint64_t ComputeSize(uint32_t length = 0, bool wide = false) const {
    if (kind == ClassKind::kInstance) return RoundUp(fields_end, kObjectAlignment);
    return kind == ClassKind::kArray ? ArrayBytes(SizeOf(element), length)
                                     : StringBytes(length, !wide);
  }
  bool IsReferenceArray() const {
    return kind == ClassKind::kArray && element == FieldType::kReference;
  }

  ClassKind kind = ClassKind::kInstance;
  FieldType element = FieldType::kReference;
  uint32_t fields_end = kHeaderBytes;
  uint32_t reference_fields = 0;
};

// `preceding` holds the layouts of the classes that precede `klass` in the class table.
TypeLayout ComputeLayout(const Class& klass, std::span<const TypeLayout> preceding);
std::vector<TypeLayout> ComputeLayouts(std::span<const Class> classes);

}  // namespace lifeline::trace

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/formats/hprof/binary_reader.h"
#include "tools/formats/hprof/id_index.h"
#include "tools/formats/hprof/scanner.h"

namespace lifeline::tools::hprof {

// The layout that ART gives to the instances of a class.
struct ClassLayout {
  struct Field {
    uint32_t offset;
    uint32_t bytes;
    std::string_view type;
    std::string name;  // Qualified: "java.util.ArrayList.size".
  };

  std::string name;
  std::vector<Field> fields;  // Sorted by offset. Excludes the object header.
  uint32_t bytes = 0;
};

// What is needed to decode the instance records of one class.
struct InstanceFormat {
  uint32_t dumped_bytes = 0;                // The size of the field values in the dump.
  std::vector<uint32_t> strong_references;  // Offsets into the field values.
  uint32_t heap_bytes = 0;                  // The size of an instance in ART's layout.
  uint32_t reference_slots = 0;
  // ART stores a string's characters inside the string object, but dumps them as a separate array
  // that follows it.
  bool has_inline_characters = false;
};

// The strings and classes of a dump. Add them in any order, call BuildIndices(), and then query.
class ClassTable {
 public:
  static constexpr uint32_t kMissing = IdIndex::kMissing;

  explicit ClassTable(const BinaryReader& reader) : reader_(reader) {}

  void AddString(uint64_t id, std::string_view text);
  void AddClassName(uint64_t class_id, uint64_t name_id);
  void AddClass(const ClassRecord& record);
  void BuildIndices();

  uint32_t size() const { return classes_.size(); }
  uint32_t Find(uint64_t class_id) const { return class_index_.Find(class_id); }
  std::string_view GetString(uint64_t id) const;
  // Returns the name as Java source writes it: "java.lang.String[]".
  std::string GetClassName(uint32_t index) const;
  // Throws Error if the fields of the class need more than `dumped_bytes`.
  InstanceFormat ComputeInstanceFormat(uint32_t index, uint32_t dumped_bytes) const;
  ClassLayout ComputeLayout(uint32_t index) const;

 private:
  // Returns `index` followed by its superclasses, nearest first.
  std::vector<uint32_t> GetAncestry(uint32_t index) const;
  bool IsInlineString(uint32_t index) const;
  // Calls `visit(owner, field, offset)` for each field, including inherited ones, and returns the
  // instance size.
  template <typename Visit>
  uint32_t ForEachFieldOffset(uint32_t index, Visit visit) const;

  const BinaryReader& reader_;
  std::string text_;  // All strings, concatenated.
  std::vector<size_t> text_starts_ = {0};
  std::vector<uint64_t> name_ids_;
  std::vector<ClassRecord> classes_;
  // BuildIndices() moves these lists into the indices below.
  std::vector<uint64_t> string_ids_, named_ids_, class_ids_;
  IdIndex string_index_, name_index_, class_index_;
};

}  // namespace lifeline::tools::hprof

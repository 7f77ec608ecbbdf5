#include "tools/formats/hprof/class_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "lifeline/class_layout.h"
#include "tools/support/java_names.h"

namespace lifeline::tools::hprof {
namespace {

// ART dumps its object header as two fields of java.lang.Object.
bool IsHeaderField(std::string_view field) { return field.starts_with("shadow$_"); }

}  // namespace

void ClassTable::AddString(uint64_t id, std::string_view text) {
  string_ids_.push_back(id);
  reader_.CheckLimit(string_ids_.size(), kMaxStrings, "names");
  text_starts_.push_back(text_.append(text).size());
}

void ClassTable::AddClassName(uint64_t class_id, uint64_t name_id) {
  named_ids_.push_back(class_id);
  reader_.CheckLimit(named_ids_.size(), kMaxStrings, "names");
  name_ids_.push_back(name_id);
}

void ClassTable::AddClass(const ClassRecord& record) {
  class_ids_.push_back(record.id);
  reader_.CheckLimit(class_ids_.size(), kMaxClasses, "classes");
  classes_.push_back({record.id, record.super_id, {}, record.fields});
}

void ClassTable::BuildIndices() {
  string_index_ = IdIndex(std::move(string_ids_));
  name_index_ = IdIndex(std::move(named_ids_));
  class_index_ = IdIndex(std::move(class_ids_));
}

std::string_view ClassTable::GetString(uint64_t id) const {
  const uint32_t i = string_index_.Find(id);
  if (i == kMissing) return "(unnamed)";
  return {text_.data() + text_starts_[i], text_.data() + text_starts_[i + 1]};
}

std::string ClassTable::GetClassName(uint32_t index) const {
  const uint32_t i = name_index_.Find(classes_[index].id);
  return i == kMissing ? "(unnamed)" : ConvertToSourceName(GetString(name_ids_[i]));
}

std::vector<uint32_t> ClassTable::GetAncestry(uint32_t index) const {
  std::vector<uint32_t> ancestry;
  while (index != kMissing) {
    ancestry.push_back(index);
    reader_.CheckLimit(ancestry.size(), kMaxClassDepth, "superclasses, or a cycle of them");
    index = classes_[index].super_id == 0 ? kMissing : Find(classes_[index].super_id);
  }
  return ancestry;
}

// Recognizes ART's java.lang.String, which has a `count` field but no `offset` field. Older
// versions that shared character arrays have both, and the JVM's has neither.
bool ClassTable::IsInlineString(uint32_t index) const {
  const auto has_field = [&](std::string_view name) {
    return std::ranges::any_of(classes_[index].fields,
                               [&](const auto& field) { return GetString(field.name_id) == name; });
  };
  return GetClassName(index) == "java.lang.String" && has_field("count") && !has_field("offset");
}

template <typename Visit>
uint32_t ClassTable::ForEachFieldOffset(uint32_t index, Visit visit) const {
  const bool inline_string = IsInlineString(index);
  std::vector<uint32_t> owners = GetAncestry(index);
  std::ranges::reverse(owners);
  uint32_t end = kHeaderBytes;
  for (const uint32_t owner : owners) {
    std::vector<ClassRecord::Field> fields = classes_[owner].fields;
    std::erase_if(fields, [&](const ClassRecord::Field& field) {
      return IsHeaderField(GetString(field.name_id)) ||
             (inline_string && field.type == Type::kObject);
    });
    // Among fields of one type, ART keeps the order of the dex file, which sorts them by name.
    std::ranges::stable_sort(fields, {},
                             [&](const auto& field) { return GetString(field.name_id); });
    std::vector<FieldType> types(fields.size());
    std::ranges::transform(fields, types.begin(), FieldTypeOf, &ClassRecord::Field::type);
    const FieldLayout layout = LayOutFields(types, end);
    for (size_t i = 0; i < fields.size(); ++i) visit(owner, fields[i], layout.offsets[i]);
    end = layout.end;
    reader_.CheckLimit(end, kMaxInstanceBytes, "bytes of fields in one object");
  }
  return RoundUp(end, kObjectAlignment);
}

InstanceFormat ClassTable::ComputeInstanceFormat(uint32_t index, uint32_t dumped_bytes) const {
  InstanceFormat format;
  for (const uint32_t owner : GetAncestry(index)) {
    for (const ClassRecord::Field& field : classes_[owner].fields) {
      const std::string_view name = GetString(field.name_id);
      const bool weak = name == "referent" && GetClassName(owner) == "java.lang.ref.Reference";
      if (field.type == Type::kObject && !weak && !IsHeaderField(name)) {
        format.strong_references.push_back(format.dumped_bytes);
      }
      format.dumped_bytes += SizeOf(field.type, reader_.id_size());
      if (format.dumped_bytes > dumped_bytes) {
        reader_.FailCorrupt(
            fmt::format("an instance with {} bytes of fields is smaller than its class requires",
                        dumped_bytes));
      }
    }
  }
  format.heap_bytes =
      ForEachFieldOffset(index, [&](uint32_t, const ClassRecord::Field& field, uint32_t) {
        if (field.type == Type::kObject) ++format.reference_slots;
      });
  format.has_inline_characters = IsInlineString(index);
  return format;
}

ClassLayout ClassTable::ComputeLayout(uint32_t index) const {
  ClassLayout layout;
  layout.name = GetClassName(index);
  layout.bytes = ForEachFieldOffset(index, [&](uint32_t owner, const ClassRecord::Field& field,
                                               uint32_t offset) {
    layout.fields.push_back({offset, SizeOf(field.type, sizeof(uint32_t)), NameOf(field.type),
                             fmt::format("{}.{}", GetClassName(owner), GetString(field.name_id))});
  });
  std::ranges::sort(layout.fields, {}, &ClassLayout::Field::offset);
  return layout;
}

}  // namespace lifeline::tools::hprof

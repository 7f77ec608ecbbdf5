

#include "runtime/heap/object/class_table.h"

#include <cstddef>
#include <utility>

#include "lifeline/error.h"
#include "lifeline/ref.h"
#include "lifeline/round_up.h"
#include "runtime/os/mutex.h"

namespace lifeline {
namespace {

constexpr size_t kMaxFieldCount = 1UZ << 20;

ObjectLayout ComputeInstanceLayout(const ClassInfo& info) {
  ObjectLayout layout{.bytes = RoundUp(info.fields_end, kObjectAlignment)};
  for (const uint32_t offset : info.references) {
    if (offset < ObjectLayout::kSlotBitmapEnd) {
      layout.slot_bitmap |= uint64_t{1} << (offset - kHeaderBytes) / sizeof(Ref);
    } else {
      layout.kind = LayoutKind::kWide;
    }
    if (offset <= UINT8_MAX && layout.listed_count < ObjectLayout::kMaxListedSlots) {
      layout.listed_offsets[layout.listed_count++] = offset;
    } else {
      layout.listed_count = ObjectLayout::kUnlisted;
    }
  }
  return layout;
}

}  // namespace

ClassTable::ClassTable(const HeapReservation& reservation) : reservation_(reservation) {
  const ObjectLayout string_layout{.bytes = kStringDataOffset,
                                   .kind = LayoutKind::kString,
                                   .element_bytes = 1,
                                   .length_offset = kLengthOffset};
  AddClass({.name = "java.lang.String", .kind = ClassKind::kString}, string_layout);
}

Class ClassTable::DefineClass(const ClassSpec& spec) {
  ClassInfo info{.name = spec.name};
  if (spec.super) {
    info.super = &GetClass(spec.super->word);
    info.fields = info.super->fields;
    info.fields_end = info.super->fields_end;
  }
  if (const size_t count = info.fields.size() + spec.fields.size(); count > kMaxFieldCount) {
    throw UsageError("class " + spec.name + " has " + std::to_string(count) +
                     " fields, more than the limit of " + std::to_string(kMaxFieldCount) +
                     "; use an array");
  }
  std::vector<FieldType> types;
  types.reserve(spec.fields.size());
  for (const FieldSpec& field : spec.fields) types.push_back(field.type);
  const FieldLayout field_layout = LayOutFields(types, info.fields_end);
  for (size_t i = 0; i < types.size(); ++i) {
    info.fields.push_back({spec.fields[i].name, types[i], field_layout.offsets[i]});
  }
  for (const FieldInfo& field : info.fields) {
    if (field.type == FieldType::kReference) info.references.push_back(field.offset);
  }
  info.fields_end = field_layout.end;
  const ObjectLayout layout = ComputeInstanceLayout(info);
  return {AddClass(std::move(info), layout), layout.bytes};
}

ArrayClass ClassTable::DefineArrayClass(const std::string& name, FieldType element) {
  const uint32_t element_bytes = SizeOf(element);
  const bool is_primitive = element != FieldType::kReference;
  const ObjectLayout layout{
      .bytes = ArrayDataOffset(element_bytes),
      .kind = is_primitive ? LayoutKind::kPrimitiveArray : LayoutKind::kReferenceArray,
      .element_bytes = static_cast<uint8_t>(element_bytes),
      .length_offset = kLengthOffset,
      .listed_count = is_primitive ? uint8_t{0} : ObjectLayout::kUnlisted};
  return {AddClass({.name = name, .kind = ClassKind::kArray, .element = element}, layout),
          static_cast<uint16_t>(element_bytes), is_primitive};
}

uint32_t ClassTable::AddClass(ClassInfo info, const ObjectLayout& layout) {
  const os::MutexLock lock(mutex_);
  const size_t capacity = reservation_.class_layouts().size() / sizeof(ObjectLayout);
  if (classes_.size() == capacity) {
    throw Error("cannot define class " + info.name + ": the heap has reached its limit of " +
                std::to_string(capacity) + " classes; reuse an existing class");
  }
  info.word = reservation_.class_layouts().begin + classes_.size() * sizeof(ObjectLayout);
  ObjectLayout& stored_layout = *reservation_.At<ObjectLayout>(info.word) = layout;
  stored_layout.info = &classes_.emplace_back(std::move(info));
  return stored_layout.info->word;
}

std::vector<const ClassInfo*> ClassTable::ListClasses() {
  const os::MutexLock lock(mutex_);
  std::vector<const ClassInfo*> classes;
  classes.reserve(classes_.size());
  for (const ClassInfo& info : classes_) classes.push_back(&info);
  return classes;
}

void ClassTable::ThrowUndefinedClass(uint32_t class_word) {
  throw UsageError("class word " + std::to_string(class_word) +
                   " is not defined in this heap; use a class from its Heap::DefineClass");
}

}  // namespace lifeline

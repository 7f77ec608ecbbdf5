#include "tools/inputs/replay/class_map.h"

#include <algorithm>

namespace lifeline::replay {
namespace {

ReplayClass DefineArrayClass(Heap& heap, const trace::Class& klass) {
  const ArrayClass type = heap.DefineArrayClass(klass.name, klass.element);
  return {.word = type.word,
          .element_bytes = type.element_bytes,
          .is_reference_array = !type.primitive};
}

// Returns the offset of the last four bytes of an instance that hold no reference, or 0 if there
// are none. They may be a primitive field or padding. `references` holds the offsets of the
// reference fields in ascending order.
uint32_t FindPayloadOffset(uint32_t bytes, std::span<const uint32_t> references) {
  for (uint32_t offset = bytes - sizeof(Ref); offset >= kHeaderBytes; offset -= sizeof(Ref)) {
    if (!std::ranges::binary_search(references, offset)) return offset;
  }
  return 0;
}

}  // namespace

ClassMap::ClassMap(Heap& heap, std::span<const trace::Class> classes) {
  for (const trace::Class& klass : classes) {
    if (klass.kind == trace::ClassKind::kString) {
      by_index_.push_back(kOpaqueClass);
      continue;
    }
    const ReplayClass type = klass.kind == trace::ClassKind::kArray
                                 ? DefineArrayClass(heap, klass)
                                 : DefineInstanceClass(heap, klass);
    by_index_.push_back(type);
    if (by_word_.empty()) first_word_ = type.word;
    by_word_.resize(GetWordIndex(type.word));
    by_word_.push_back(type);
  }
}

ReplayClass ClassMap::DefineInstanceClass(Heap& heap, const trace::Class& klass) {
  ClassSpec spec{klass.name};
  for (const trace::Field& field : klass.fields) spec.fields.push_back({field.name, field.type});
  if (klass.superclass != trace::kNoSuperclass) {
    const ReplayClass& super = by_index_[klass.superclass];
    spec.super = Class{super.word, super.instance_bytes};
  }
  const Class type = heap.DefineClass(spec);
  const auto first = static_cast<uint32_t>(reference_offsets_.size());
  for (const FieldInfo& field : heap.Describe(type.word).fields) {
    if (field.type == FieldType::kReference) reference_offsets_.push_back(field.offset);
  }
  const auto references = std::span(reference_offsets_).subspan(first);
  return {.word = type.word,
          .instance_bytes = type.bytes,
          .payload_offset = FindPayloadOffset(type.bytes, references),
          .reference_field_count = static_cast<uint32_t>(references.size()),
          .first_reference_index = first};
}

}  // namespace lifeline::replay

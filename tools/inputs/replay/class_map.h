#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/heap.h"
#include "tools/formats/trace/header.h"

namespace lifeline::replay {

// What the replayer needs to allocate an object of one class, and to check an access to it.
struct ReplayClass {
  uint32_t word = 0;
  uint32_t instance_bytes = 0;
  // The offset of four bytes that hold no reference, or 0 if the class has none.
  uint32_t payload_offset = 0;
  uint32_t reference_field_count = 0;
  // The index of the class's first entry in ClassMap::reference_offsets_.
  uint32_t first_reference_index = 0;
  uint16_t element_bytes = 0;  // 0 unless it is an array.
  bool is_reference_array = false;
};

// Defines a trace's classes in a heap, and finds them by trace index or by class word.
class ClassMap {
 public:
  ClassMap() = default;
  ClassMap(Heap& heap, std::span<const trace::Class> classes);

  const ReplayClass& GetByIndex(uint16_t index) const { return by_index_[index]; }
  // Strings use the heap's own class, for which this returns a class with no fields and no
  // elements.
  const ReplayClass& GetByClassWord(uint32_t word) const {
    return GetWordIndex(word) < by_word_.size() ? by_word_[GetWordIndex(word)] : kOpaqueClass;
  }
  Field<Ref> GetReferenceField(const ReplayClass& type, uint32_t index) const {
    return {reference_offsets_[type.first_reference_index + index]};
  }

 private:
  static constexpr ReplayClass kOpaqueClass = {0, 0, 0, 0, 0, 0, false};

  // Class words are aligned offsets in the heap's address range, and increase as classes are
  // defined, so they can index a dense table.
  uint32_t GetWordIndex(uint32_t word) const { return (word - first_word_) / kObjectAlignment; }
  ReplayClass DefineInstanceClass(Heap& heap, const trace::Class& klass);

  uint32_t first_word_ = 0;
  std::vector<ReplayClass> by_index_;
  std::vector<ReplayClass> by_word_;
  std::vector<uint32_t> reference_offsets_;
};

}  // namespace lifeline::replay

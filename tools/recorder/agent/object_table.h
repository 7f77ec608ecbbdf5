#pragma once

#include <vector>

#include "runtime/os/mapping.h"
#include "tools/recorder/agent/class_catalog.h"
#include "tools/recorder/raw_log.h"

namespace lifeline::recorder {

// Maps between addresses and ids, for the objects that were live at the last snapshot or have been
// seen since.
class ObjectTable {
 public:
  struct Object {
    Oop address = nullptr;  // Null if the id is free.
    ObjectDescription description;
    // A hash of the object's references when a snapshot last logged them all, or 0 if a store has
    // been logged since.
    uint64_t digest = 0;
  };

  explicit ObjectTable(const HotSpot& vm)
      : vm_(vm), ids_(vm.capacity() / HotSpot::kMinObjectBytes, "the recorder's object table") {}

  // Returns 0 for an object that has no id.
  ObjectId Find(Oop address) const {
    const ObjectId id = GetIdSlot(address);
    return id == kInlined ? 0 : id;
  }
  void PrefetchId(Oop address) const { __builtin_prefetch(&GetIdSlot(address)); }
  Object& operator[](ObjectId id) { return objects_[id]; }
  size_t size() const { return objects_.size(); }

  ObjectId Add(Oop address, const ObjectDescription& description);
  // Frees every id that is not set in `live`.
  void Sweep(const std::vector<bool>& live);

  // Marks a character array that the trace represents as part of its string. Add() can still make
  // it a separate object.
  void MarkInlined(Oop array) { GetIdSlot(array) = kInlined; }
  bool IsInlined(Oop array) const { return GetIdSlot(array) == kInlined; }

  Step MakeAllocationStep(ObjectId id) const {
    const ObjectDescription& description = objects_[id].description;
    return {description.wide ? StepKind::kNewWide : StepKind::kNew, id, description.klass->index,
            description.length};
  }

  // Calls visit(index, offset, target) for each reference, null or not.
  void ForEachReference(const Object& object, auto visit) const {
    const ClassInfo& klass = *object.description.klass;
    if (klass.layout.IsReferenceArray()) {
      for (uint32_t i = 0; i < object.description.length; ++i) {
        visit(i, GetElementOffset(i), vm_.ReadReference(object.address, GetElementOffset(i)));
      }
    }
    uint32_t index = 0;
    for (const uint32_t offset : klass.offsets) {
      visit(index++, offset,
            offset > ClassInfo::kConstants ? vm_.ReadReference(object.address, offset)
                                           : ReadSyntheticReference(object.address, offset));
    }
  }
  static size_t GetElementOffset(uint32_t index) {
    return HotSpot::kArrayDataOffset + size_t{index} * sizeof(uint32_t);
  }

 private:
  static constexpr ObjectId kInlined = 1;

  ObjectId& GetIdSlot(Oop address) const {
    return ids_[(address - vm_.bottom()) / HotSpot::kMinObjectBytes];
  }
  Oop ReadSyntheticReference(Oop object, uint32_t offset) const;

  const HotSpot& vm_;
  os::LazyArray<ObjectId> ids_;
  std::vector<Object> objects_{kFirstProgramId};
  std::vector<ObjectId> free_ids_;
};

}  // namespace lifeline::recorder

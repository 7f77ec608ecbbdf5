#include "tools/recorder/agent/object_table.h"

#include "lifeline/error.h"

namespace lifeline::recorder {

ObjectId ObjectTable::Add(Oop address, const ObjectDescription& description) {
  if (free_ids_.empty()) {
    if (objects_.size() == kObjectIdLimit) {
      throw Error("the program holds over 500 million objects; record less with --length");
    }
    free_ids_.push_back(objects_.size());
    objects_.emplace_back();
  }
  const ObjectId id = free_ids_.back();
  free_ids_.pop_back();
  objects_[id] = {address, description};
  return GetIdSlot(address) = id;
}

void ObjectTable::Sweep(const std::vector<bool>& live) {
  free_ids_.clear();
  for (ObjectId id = objects_.size() - 1; id >= kFirstProgramId; --id) {
    if (id < live.size() && live[id]) continue;
    Oop& address = objects_[id].address;
    // A string that was allocated again with its real length already has a newer id.
    if (address != nullptr && GetIdSlot(address) == id) GetIdSlot(address) = 0;
    address = nullptr;
    free_ids_.push_back(id);
  }
}

Oop ObjectTable::ReadSyntheticReference(Oop object, uint32_t offset) const {
  const Klass klass =
      offset == ClassInfo::kConstants ? vm_.GetMirroredInstanceKlass(object) : nullptr;
  return klass == nullptr ? nullptr : vm_.GetResolvedReferences(klass);
}

}  // namespace lifeline::recorder

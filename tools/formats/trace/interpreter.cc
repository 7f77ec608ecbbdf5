#include "tools/formats/trace/interpreter.h"

#include <fmt/core.h>

#include <utility>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"

namespace lifeline::trace {

Interpreter::Interpreter(const std::filesystem::path& path, uint64_t max_heap_bytes)
    : reader_(path),
      max_heap_bytes_(max_heap_bytes),
      layouts_(ComputeLayouts(header().classes)),
      slots_(header().slot_count),
      objects_(1) {}

void Interpreter::Run(Observer& observer) {
  while (const Block* block = reader_.Next()) {
    for (size_t i = 0; i < block->size; ++i) ExecuteEvent((*block)[i], observer);
    if (block->mark == Mark::kNone) continue;
    CollectGarbage(observer);
    observer.OnMark(*block);
  }
}

void Interpreter::ExecuteEvent(const Event& event, Observer& observer) {
  const bool is_field_access = event.op == Op::kLoadField || event.op == Op::kStoreField;
  const ClassKind kind = is_field_access ? ClassKind::kInstance : ClassKind::kArray;
  switch (event.op) {
    case Op::kNewObject:
    case Op::kNewArray:
    case Op::kNewString:
    case Op::kNewWideString:
      slots_[event.a] = Allocate(event);
      observer.OnAllocate(slots_[event.a]);
      break;
    case Op::kLoadField:
    case Op::kLoadElement:
      slots_[event.a] = GetReferenceSlot(event, kind);
      break;
    case Op::kStoreField:
    case Op::kStoreElement: {
      const Id old_value = std::exchange(GetReferenceSlot(event, kind), slots_[event.a]);
      observer.OnStore(slots_[event.b], event.operand, old_value, slots_[event.a]);
      break;
    }
    case Op::kRead:
      GetHolder(event);
      break;
    case Op::kReadElement:
      if (const Object& array = GetHolder(event);
          layouts_[array.klass].kind != kind || event.operand >= array.length) {
        reader_.FailCorrupt(fmt::format(
            "an event reads element {} of the object in slot {}, which has no such element",
            event.operand, event.b));
      }
      break;
    case Op::kClear:
      slots_[event.a] = 0;
      break;
  }
}

Interpreter::Id Interpreter::Allocate(const Event& event) {
  const TypeLayout& layout = layouts_[event.b];
  const uint32_t length = event.op == Op::kNewObject ? 0 : event.operand;
  const uint64_t bytes = layout.ComputeSize(length, event.op == Op::kNewWideString);
  allocated_bytes_ += bytes;
  heap_bytes_ += bytes;
  if (heap_bytes_ > max_heap_bytes_) {
    throw Error(reader_.path() + " holds more than the limit of " +
                FormatByteSize(max_heap_bytes_) +
                " between two snapshots; record less of the program");
  }
  if (free_ids_.empty()) {
    free_ids_.push_back(objects_.size());
    objects_.emplace_back();
  }
  const Id id = free_ids_.back();
  free_ids_.pop_back();
  Object& object = objects_[id];
  object.bytes = bytes;
  object.length = length;
  object.klass = event.b;
  object.references.assign(layout.IsReferenceArray() ? length : layout.reference_fields, 0);
  return id;
}

Interpreter::Object& Interpreter::GetHolder(const Event& event) {
  if (slots_[event.b] == 0)
    reader_.FailCorrupt(fmt::format("an event dereferences slot {}, which is null", event.b));
  return objects_[slots_[event.b]];
}

Interpreter::Id& Interpreter::GetReferenceSlot(const Event& event, ClassKind kind) {
  Object& holder = GetHolder(event);
  if (layouts_[holder.klass].kind != kind || event.operand >= holder.references.size()) {
    reader_.FailCorrupt(fmt::format(
        "an event accesses reference {} of the object in slot {}, which has no such reference",
        event.operand, event.b));
  }
  return holder.references[event.operand];
}

void Interpreter::CollectGarbage(Observer& observer) {
  std::vector<bool> live(objects_.size());
  live[0] = true;
  std::vector<Id> worklist;
  const auto mark_all = [&](std::span<const Id> ids) {
    for (const Id id : ids) {
      if (!live[id]) worklist.push_back(id);
      live[id] = true;
    }
  };
  // The traversal is breadth-first so that the next objects are known and can be prefetched.
  constexpr size_t kPrefetchDistance = 8;
  live_bytes_ = 0;
  mark_all(slots_);
  for (size_t i = 0; i < worklist.size(); ++i) {
    if (i + 2 * kPrefetchDistance < worklist.size()) {
      __builtin_prefetch(&objects_[worklist[i + 2 * kPrefetchDistance]].references);
      __builtin_prefetch(objects_[worklist[i + kPrefetchDistance]].references.data());
    }
    live_bytes_ += objects_[worklist[i]].bytes;
    mark_all(objects_[worklist[i]].references);
  }
  heap_bytes_ = live_bytes_;

  for (Id id = 1; id < objects_.size(); ++id) {
    if (!live[id] && objects_[id].bytes != 0) observer.OnDeath(id);
  }
  free_ids_.clear();
  for (Id id = objects_.size() - 1; id > 0; --id) {
    if (live[id]) continue;
    Object& object = objects_[id];
    object.bytes = 0;
    object.references.clear();
    // A small vector keeps its capacity for the next object with this id. Large ones are freed,
    // because they would accumulate.
    if (object.references.capacity() > 16) object.references.shrink_to_fit();
    free_ids_.push_back(id);
  }
}

}  // namespace lifeline::trace

#include "tools/recorder/agent/heap_tracker.h"

#include <algorithm>

namespace lifeline::recorder {
namespace {

constexpr uint32_t kNoReference = UINT32_MAX;

}  // namespace

HeapTracker::HeapTracker(const HotSpot& vm, AccessLog& log, const Rewriter& rewriter)
    : vm_(vm),
      log_(log),
      rewriter_(rewriter),
      catalog_(vm),
      table_(vm),
      marker_(catalog_, table_),
      epoch_start_(vm.bottom()),
      position_(vm.bottom()) {}

void HeapTracker::Skip(const Roots& roots) {
  BeginEpoch();
  WalkAllocations(roots.top);
  log_.Drain([](const AccessLog::Record&) {});
}

const Epoch& HeapTracker::BuildStartingHeap(const Roots& roots) {
  BeginEpoch();
  Marker(catalog_, table_).TakeSnapshot(roots, epoch_);
  BeginEpoch();
  for (ObjectId id = kFirstProgramId; id < table_.size(); ++id) {
    if (table_[id].address != nullptr)
      allocations_.push_back({table_[id].address, table_[id].description});
  }
  std::ranges::sort(allocations_, {}, &Allocation::address);
  // Assign new ids, so that ids are in address order and the first snapshot checks every object.
  table_.Sweep({});
  for (const auto& [address, description] : allocations_) table_.Add(address, description);
  MergeAllocationsAndAccesses();
  marker_.TakeSnapshot(roots, epoch_);
  return epoch_;
}

const Epoch& HeapTracker::BuildNextEpoch(const Roots& roots) {
  BeginEpoch();
  WalkAllocations(roots.top);
  for (const auto& [address, description] : allocations_) table_.Add(address, description);
  logged_slots_.assign((position_ - epoch_start_) / sizeof(uint32_t), false);
  log_.Drain([&](const AccessLog::Record& record) {
    TranslateRecord(record, vm_.DecodeOop(record.holder));
  });
  MergeAllocationsAndAccesses();
  marker_.TakeSnapshot(roots, epoch_);
  return epoch_;
}

void HeapTracker::BeginEpoch() {
  epoch_start_ = position_;
  epoch_.steps.clear();
  epoch_.roots.clear();
  epoch_.live_bytes = 0;
  allocations_.clear();
  accesses_.clear();
  resurrected_.clear();
}

void HeapTracker::WalkAllocations(Oop top) {
  while (position_ < top) {
    const ObjectDescription description = catalog_.Describe(position_);
    allocations_.push_back({position_, description});
    if (description.klass->layout.kind == trace::ClassKind::kString) {
      const Oop characters = catalog_.GetCharacterArray(position_);
      if (characters >= epoch_start_ && characters < top) table_.MarkInlined(characters);
    }
    position_ += catalog_.ComputeHotSpotSize(position_, description);
  }
  std::erase_if(allocations_,
                [&](const Allocation& allocation) { return table_.IsInlined(allocation.address); });
  for (const Allocation& allocation : allocations_)
    allocated_bytes_ += allocation.description.ComputeArtSize();
}

void HeapTracker::TranslateRecord(const AccessLog::Record& record, Oop holder) {
  const Oop value = vm_.DecodeOop(record.value);
  if (holder >= position_ || value >= position_) return;
  const uint32_t words_to_top = record.top - reinterpret_cast<uintptr_t>(vm_.bottom()) / 8;
  const Oop after = std::max(
      {vm_.bottom() + size_t{words_to_top} * 8, holder + 1, value == nullptr ? holder : value + 1});
  const ObjectId existing_id = table_.Find(holder);
  const ObjectDescription description =
      existing_id != 0 ? table_[existing_id].description : catalog_.Describe(holder);
  const ClassInfo& klass = *description.klass;
  const bool is_array = klass.layout.kind == trace::ClassKind::kArray;
  uint32_t index = record.location & ~AccessLog::kRead;
  if (is_array && index >= description.length) return;
  if ((record.location & AccessLog::kRead) != 0) {
    if (existing_id != 0)
      accesses_.push_back({{StepKind::kRead, existing_id, 0, is_array ? index : 0}, after});
    return;
  }
  if (!klass.layout.IsReferenceArray()) index = ResolveReferenceIndex(klass, record.location);
  if (index == kNoReference) {
    // Bytecode may name a static field through any class that inherits it, so try the superclass.
    const bool is_numbered_static =
        klass.is_mirror && (record.location & AccessLog::kNumberedField) != 0;
    if (const Oop parent = is_numbered_static ? vm_.GetSuperclassMirror(holder) : nullptr)
      TranslateRecord(record, parent);
    return;
  }

  const ObjectId holder_id = existing_id != 0 ? existing_id : FindOrResurrect(holder, after);
  const ObjectId value_id = value == nullptr ? 0 : FindOrResurrect(value, after);
  accesses_.push_back({{StepKind::kStore, holder_id, value_id, index}, after});
  table_[holder_id].digest = 0;
  if (holder >= epoch_start_) {
    const size_t offset = is_array ? ObjectTable::GetElementOffset(index) : klass.offsets[index];
    logged_slots_[(holder + offset - epoch_start_) / sizeof(uint32_t)] = true;
  }
}

uint32_t HeapTracker::ResolveReferenceIndex(const ClassInfo& klass, uint32_t location) {
  const uint64_t key = uint64_t{klass.index} << 32 | location;
  FieldCacheEntry& cached = field_cache_[(key * 0x9e3779b97f4a7c15 >> 32) % field_cache_.size()];
  if (cached.key == key) return cached.index;
  size_t index = std::ranges::find(klass.offsets, location) - klass.offsets.begin();
  if ((location & AccessLog::kNumberedField) != 0) {
    const FieldName name = rewriter_.GetFieldName(location & ~AccessLog::kNumberedField);
    index = klass.FindReferenceIndex(name.owner, name.field).value_or(kNoReference);
  }
  const bool traced = index < klass.offsets.size() && klass.offsets[index] > ClassInfo::kConstants;
  cached = {key, traced ? static_cast<uint32_t>(index) : kNoReference};
  return cached.index;
}

// Returns the id of the object at `address`. An object that a snapshot found dead can become
// reachable again through a weak reference, the intern table or a JVM-internal root. It is then
// logged as a new allocation.
ObjectId HeapTracker::FindOrResurrect(Oop address, Oop after) {
  if (const ObjectId existing_id = table_.Find(address)) return existing_id;
  const ObjectId id = table_.Add(address, catalog_.Describe(address));
  accesses_.push_back({table_.MakeAllocationStep(id), after});
  resurrected_.insert(id);
  return id;
}

// Merges the allocations and the accesses into the epoch's steps, in program order.
void HeapTracker::MergeAllocationsAndAccesses() {
  std::vector<Access> deferred_stores;
  auto next = allocations_.begin();
  for (const Access& access : accesses_) {
    while (next != allocations_.end() && next->address < access.after) {
      LogAllocation((next++)->address, deferred_stores);
    }
    epoch_.steps.push_back(access.step);
  }
  while (next != allocations_.end()) LogAllocation((next++)->address, deferred_stores);
}

// No hook observes the references that clone, a lambda's constructor or the JVM itself writes into
// a new object. Each is logged as a store as soon as both its holder and its target exist.
// `deferred_stores` is a min-heap of the stores whose target is allocated later.
void HeapTracker::LogAllocation(Oop address, std::vector<Access>& deferred_stores) {
  const ObjectId id = table_.Find(address);
  epoch_.steps.push_back(table_.MakeAllocationStep(id));
  table_.ForEachReference(table_[id], [&](uint32_t index, size_t offset, Oop target) {
    if (target == nullptr || target >= position_) return;
    if (address >= epoch_start_ &&
        logged_slots_[(address + offset - epoch_start_) / sizeof(uint32_t)]) {
      return;
    }
    // The allocation step of a resurrected object may come later, so the snapshot repairs
    // references to it instead.
    const ObjectId value = table_.Find(target);
    if (value == 0 || (!resurrected_.empty() && resurrected_.contains(value))) return;
    const Step store{StepKind::kStore, id, value, index};
    if (target <= address) {
      epoch_.steps.push_back(store);
    } else {
      deferred_stores.push_back({store, target});
      std::ranges::push_heap(deferred_stores, std::greater(), &Access::after);
    }
  });
  while (!deferred_stores.empty() && deferred_stores.front().after <= address) {
    epoch_.steps.push_back(deferred_stores.front().step);
    std::ranges::pop_heap(deferred_stores, std::greater(), &Access::after);
    deferred_stores.pop_back();
  }
}

}  // namespace lifeline::recorder

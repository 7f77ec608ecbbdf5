#include "tools/recorder/agent/marker.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace lifeline::recorder {

void Marker::TakeSnapshot(const Roots& roots, Epoch& epoch) {
  top_ = roots.top;
  live_.assign(table_.size(), false);
  ReallocateCompletedStrings(epoch);
  for (const Oop root : roots.thread_roots) {
    if (root < top_ && !table_.IsInlined(root)) epoch.roots.push_back(MarkObject(root, epoch));
  }
  std::ranges::sort(epoch.roots);
  for (const Oop mirror : roots.classes) {
    if (mirror >= top_ || !classes_.insert(mirror).second) continue;
    const ObjectId id = MarkObject(mirror, epoch);
    epoch.steps.push_back({StepKind::kClassRoot, id, 0, 0});
  }
  for (const Oop mirror : classes_) MarkObject(mirror, epoch);
  while (!mark_stack_.empty()) ScanBatch(epoch);
  table_.Sweep(live_);
}

// Returns the object's id, or 0 for null and for an object allocated after the snapshot. The JVM's
// internal threads are not suspended, so they can store references to such objects.
ObjectId Marker::MarkObject(Oop address, Epoch& epoch) {
  if (address == nullptr || address >= top_) return 0;
  ObjectId id = table_.Find(address);
  if (id == 0) {
    id = table_.Add(address, catalog_.Describe(address));
    epoch.steps.push_back(table_.MakeAllocationStep(id));
  }
  if (id >= live_.size()) live_.resize(table_.size());
  if (!live_[id]) mark_stack_.push_back(id);
  live_[id] = true;
  return id;
}

// Scanning an object takes three dependent cache misses: its table entry, the object itself, and
// the ids of its targets. Prefetching each level for a whole batch overlaps them.
void Marker::ScanBatch(Epoch& epoch) {
  std::array<ObjectId, 32> storage{};
  const std::span batch(storage.data(), std::min(storage.size(), mark_stack_.size()));
  for (ObjectId& id : batch) {
    id = mark_stack_.back();
    mark_stack_.pop_back();
    __builtin_prefetch(&table_[id]);
  }
  for (const ObjectId id : batch) __builtin_prefetch(table_[id].address + kHeaderBytes);
  for (const ObjectId id : batch) {
    table_.ForEachReference(table_[id], [&](uint32_t, size_t, Oop target) {
      if (target != nullptr) table_.PrefetchId(target);
    });
  }
  for (const ObjectId id : batch) ScanObject(id, epoch);
}

void Marker::ScanObject(ObjectId id, Epoch& epoch) {
  // Copied, because MarkObject can reallocate the table.
  const ObjectTable::Object object = table_[id];
  epoch.live_bytes += object.description.ComputeArtSize();
  if (object.description.klass->layout.kind == trace::ClassKind::kString) {
    if (object.description.length == 0 && catalog_.GetCharacterArray(object.address) == nullptr) {
      unfinished_strings_.push_back(id);
    }
    return;
  }
  targets_.clear();
  uint64_t digest = 1;
  table_.ForEachReference(object, [&](uint32_t, size_t, Oop target) {
    targets_.push_back(MarkObject(target, epoch));
    digest = (digest ^ (digest >> 32) ^ targets_.back()) * 0x9e3779b97f4a7c15 + 1;
  });
  if (digest == object.digest) return;
  table_[id].digest = digest;
  for (uint32_t i = 0; i < targets_.size(); ++i) {
    epoch.steps.push_back({StepKind::kRepair, id, targets_[i], i});
  }
}

// A string that was still under construction at the last snapshot was logged as empty. It is
// allocated again under a new id with its real length, and every reference to it is repaired.
void Marker::ReallocateCompletedStrings(Epoch& epoch) {
  for (const ObjectId id : std::exchange(unfinished_strings_, {})) {
    const Oop string = table_[id].address;
    if (const ObjectDescription current = catalog_.Describe(string); current.length != 0) {
      epoch.steps.push_back(table_.MakeAllocationStep(table_.Add(string, current)));
    }
  }
}

}  // namespace lifeline::recorder

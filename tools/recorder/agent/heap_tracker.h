#pragma once

#include <unordered_set>
#include <vector>

#include "tools/recorder/agent/access_log.h"
#include "tools/recorder/agent/marker.h"
#include "tools/recorder/agent/rewriter.h"

namespace lifeline::recorder {

// Builds epochs from the heap and the access log. Call its functions only while the program is
// suspended.
class HeapTracker {
 public:
  HeapTracker(const HotSpot& vm, AccessLog& log, const Rewriter& rewriter);

  // Discards everything that happened since the last call, and only counts the allocated bytes.
  void Skip(const Roots& roots);
  // Returns an epoch that allocates the live objects in their original order. The result is valid
  // until the next call.
  const Epoch& BuildStartingHeap(const Roots& roots);
  // Returns the steps since the last call, followed by a snapshot. The result is valid until the
  // next call.
  const Epoch& BuildNextEpoch(const Roots& roots);

  // The address up to which the heap has been parsed, and the size of that part in ART's layout.
  Oop position() const { return position_; }
  uint64_t allocated_bytes() const { return allocated_bytes_; }
  const std::vector<trace::Class>& classes() const { return catalog_.classes(); }

 private:
  // A step, ordered after the allocation of every object below the address `after`.
  struct Access {
    Step step;
    Oop after;
  };
  struct Allocation {
    Oop address;
    ObjectDescription description;
  };

  void BeginEpoch();
  void WalkAllocations(Oop top);
  void TranslateRecord(const AccessLog::Record& record, Oop holder);
  uint32_t ResolveReferenceIndex(const ClassInfo& klass, uint32_t location);
  ObjectId FindOrResurrect(Oop address, Oop after);
  void MergeAllocationsAndAccesses();
  void LogAllocation(Oop address, std::vector<Access>& deferred_stores);

  const HotSpot& vm_;
  AccessLog& log_;
  const Rewriter& rewriter_;
  ClassCatalog catalog_;
  ObjectTable table_;
  Marker marker_;
  Oop epoch_start_;
  Oop position_;
  uint64_t allocated_bytes_ = 0;
  Epoch epoch_;
  std::vector<Allocation> allocations_;
  std::vector<Access> accesses_;
  std::unordered_set<ObjectId> resurrected_;
  // One bit per 4 bytes allocated in this epoch, set if a hook logged a store to that slot.
  std::vector<bool> logged_slots_;

  struct FieldCacheEntry {
    uint64_t key = 0;  // The class index and the record's `location`.
    uint32_t index = 0;
  };
  std::vector<FieldCacheEntry> field_cache_{1 << 16};
};

}  // namespace lifeline::recorder

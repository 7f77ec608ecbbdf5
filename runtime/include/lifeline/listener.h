#pragma once

// The events that a heap reports. Times are in nanoseconds of CLOCK_MONOTONIC.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lifeline/statistics.h"

namespace lifeline {

struct ClassInfo;

enum class Cause : uint8_t { kBackground, kAlloc, kExplicit, kNativeAlloc, kCollectorTransition };
enum class Phase : uint8_t { kMark, kRemark, kReferences, kSweep, kPlan, kFlip, kRelocate };

// Returns ART's name for `cause`, such as "Background".
std::string_view NameOf(Cause cause);
std::string_view NameOf(Phase phase);

struct PhaseRecord {
  Phase phase;
  bool pause;  // All mutators were suspended. The duration includes the time to suspend them.
  uint64_t start_ns;
  uint64_t duration_ns;
};

enum class PageFate : uint8_t { kUnused, kFreed, kKept, kRemapped, kEvacuated };

struct PageRecord {
  uint32_t live_bytes;
  PageFate fate;
};

// Filled in only if a listener's WantsDetail() returns true.
struct CollectionDetail {
  std::vector<PageRecord> pages;  // The moving space's pages after marking, in address order.
  // Element i counts the movements of 2^i to 2^(i+1) - 1 bytes: objects copied, pages remapped.
  std::array<uint64_t, 32> movement_sizes = {};
  std::vector<uint32_t> subgraph_bytes;  // The size of each subgraph that was laid out.
};

struct CollectionRecord {
  uint64_t number = 0;
  Cause cause = Cause::kBackground;
  std::string_view collector;  // As in ART's log: "young concurrent mark compact".
  bool full = true;
  bool aligning = false;  // The collection ran LAGC.
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  std::vector<PhaseRecord> phases;
  Statistics counts;  // The counters' increase during the collection.

  uint64_t live_bytes = 0;    // Marked bytes, including old objects with sticky mark bits.
  uint64_t mature_bytes = 0;  // The live bytes on pages that survived an earlier collection.
  uint64_t freed_bytes = 0;   // Excludes the large object space.
  uint64_t freed_large_objects = 0;
  uint64_t freed_large_bytes = 0;
  uint64_t used_bytes = 0;  // After the collection, including fragmentation.
  uint64_t target_bytes = 0;
  CollectionDetail detail;
};

// Receives a heap's events, one at a time, on the thread on which each occurs. A callback must not
// use any heap.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual bool WantsDetail() const { return false; }
  // Returns the mean number of bytes between sampled allocations, or 0 for no sampling. A heap uses
  // the shortest interval among its listeners.
  virtual uint32_t SamplingInterval() const { return 0; }
  // Called on the collector's thread after each collection.
  virtual void OnCollection(const CollectionRecord& /*record*/) {}
  // Called on a mutator that has waited for a collection.
  virtual void OnWait(Cause /*cause*/, uint64_t /*start_ns*/, uint64_t /*duration_ns*/) {}
  // Called on the allocating mutator. The sampled object represents `weight` bytes of allocation.
  virtual void OnAllocation(const ClassInfo& /*type*/, uint64_t /*bytes*/, uint64_t /*weight*/) {}
};

}  // namespace lifeline

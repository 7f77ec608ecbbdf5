#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lifeline/ref.h"

namespace lifeline {

// A byte offset from the base of the heap reservation.
using Offset = uint32_t;

constexpr Offset ToOffset(Ref ref) { return std::to_underlying(ref); }

// The half-open range of offsets [begin, end).
struct Extent {
  Offset begin = 0;
  Offset end = 0;

  uint32_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool Contains(Offset offset) const { return offset - begin < size(); }
  bool Contains(Extent other) const { return begin <= other.begin && other.end <= end; }
  bool IsAligned(uint32_t alignment) const {
    return begin % alignment == 0 && end % alignment == 0;
  }
  bool operator==(const Extent&) const = default;
};

// Appends `extent` to `extents`, or merges it into the last element if that ends where it begins.
inline void AppendExtent(std::vector<Extent>& extents, Extent extent) {
  if (!extents.empty() && extents.back().end == extent.begin) {
    extents.back().end = extent.end;
  } else {
    extents.push_back(extent);
  }
}

inline uint64_t SumBytes(std::span<const Extent> extents) {
  uint64_t bytes = 0;
  for (const Extent extent : extents) bytes += extent.size();
  return bytes;
}

// Returns whether `extents` are in address order and do not overlap. They may be adjacent.
bool AreSortedAndDisjoint(std::span<const Extent> extents);

// Sorts `extents`, and merges those that are adjacent or overlap.
void NormalizeExtents(std::vector<Extent>& extents);

// Returns the ranges that are in `from` and not in `excluded`. Each must be sorted and disjoint.
std::vector<Extent> SubtractExtents(std::span<const Extent> from, std::span<const Extent> excluded);

}  // namespace lifeline

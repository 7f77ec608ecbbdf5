#include "runtime/heap/base/extent.h"

#include <algorithm>

#include "runtime/os/check.h"

namespace lifeline {

bool AreSortedAndDisjoint(std::span<const Extent> extents) {
  const auto is_misordered = [](Extent left, Extent right) { return left.end > right.begin; };
  return std::ranges::adjacent_find(extents, is_misordered) == extents.end();
}

void NormalizeExtents(std::vector<Extent>& extents) {
  std::ranges::sort(extents, {}, &Extent::begin);
  size_t count = 0;
  for (const Extent extent : extents) {
    if (count != 0 && extent.begin <= extents[count - 1].end) {
      extents[count - 1].end = std::max(extents[count - 1].end, extent.end);
    } else {
      extents[count++] = extent;
    }
  }
  extents.resize(count);
}

std::vector<Extent> SubtractExtents(std::span<const Extent> from,
                                    std::span<const Extent> excluded) {
  DCHECK(AreSortedAndDisjoint(from));
  DCHECK(AreSortedAndDisjoint(excluded));
  std::vector<Extent> difference;
  auto exclusion = excluded.begin();
  for (Extent extent : from) {
    for (; exclusion != excluded.end() && exclusion->begin < extent.end; ++exclusion) {
      if (extent.begin < exclusion->begin) difference.push_back({extent.begin, exclusion->begin});
      extent.begin = std::max(extent.begin, exclusion->end);
      if (exclusion->end > extent.end) break;
    }
    if (!extent.empty()) difference.push_back(extent);
  }
  return difference;
}

}  // namespace lifeline

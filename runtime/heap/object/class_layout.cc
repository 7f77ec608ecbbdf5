#include "lifeline/class_layout.h"

#include <algorithm>
#include <numeric>

namespace lifeline {
namespace {

// The padding between fields, as naturally aligned gaps of 1, 2 or 4 bytes.
class AlignmentGaps {
 public:
  void Add(uint32_t begin, uint32_t end) {
    while (begin < end) {
      uint32_t size = 4;
      while (begin % size != 0 || begin + size > end) size /= 2;
      gaps_.push_back({begin, size});
      begin += size;
    }
  }

  // Allocates `size` bytes from the largest gap, preferring the lowest offset. Returns the offset,
  // or 0 if no gap is large enough.
  uint32_t Allocate(uint32_t size) {
    const auto largest = std::ranges::min_element(gaps_, [](const Gap& a, const Gap& b) {
      return a.size != b.size ? a.size > b.size : a.offset < b.offset;
    });
    if (largest == gaps_.end() || largest->size < size) return 0;
    const Gap gap = *largest;
    gaps_.erase(largest);
    Add(gap.offset + size, gap.offset + gap.size);
    return gap.offset;
  }

 private:
  struct Gap {
    uint32_t offset;
    uint32_t size;
  };
  std::vector<Gap> gaps_;
};

}  // namespace

FieldLayout LayOutFields(std::span<const FieldType> fields, uint32_t start) {
  std::vector<size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(fields[i], i); });

  FieldLayout layout{std::vector<uint32_t>(fields.size()), start};
  AlignmentGaps gaps;
  for (const size_t i : order) {
    const uint32_t size = SizeOf(fields[i]);
    layout.offsets[i] = gaps.Allocate(size);
    if (layout.offsets[i] != 0) continue;
    layout.offsets[i] = RoundUp(layout.end, size);
    gaps.Add(layout.end, layout.offsets[i]);
    layout.end = layout.offsets[i] + size;
  }
  return layout;
}

}  // namespace lifeline

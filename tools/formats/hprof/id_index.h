#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lifeline::tools::hprof {

// Maps each id in a list to its position in that list. It takes 9 bytes per id if the list is
// sorted and 13 if not. A hash table would be larger than a dump of small objects, and would lose
// the locality of ids, which are addresses.
class IdIndex {
 public:
  static constexpr uint32_t kMissing = UINT32_MAX;

  IdIndex() = default;
  explicit IdIndex(std::vector<uint64_t> ids);

  // Returns the position of the first occurrence of `id`, or kMissing.
  uint32_t Find(uint64_t id) const;
  // Appends the position of each of `ids` to `positions`. This is faster than calling Find in a
  // loop, because it prefetches.
  void FindAll(std::span<const uint64_t> ids, std::vector<uint32_t>& positions) const;
  size_t size() const { return ids_.size(); }

 private:
  // Ids outside the indexed range map to the last bucket, which is empty.
  size_t GetBucket(uint64_t id) const;

  std::vector<uint64_t> ids_;  // Sorted.
  // The original position of each element of ids_. Empty if the list was already sorted.
  std::vector<uint32_t> positions_;
  std::vector<uint32_t> bucket_starts_ = {0, 0};
  uint64_t min_id_ = 0;
  int bucket_shift_ = 0;
};

}  // namespace lifeline::tools::hprof

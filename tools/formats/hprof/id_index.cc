#include "tools/formats/hprof/id_index.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace lifeline::tools::hprof {

IdIndex::IdIndex(std::vector<uint64_t> ids) : ids_(std::move(ids)) {
  if (ids_.empty()) return;
  const auto [min_id, max_id] = std::ranges::minmax(ids_);
  min_id_ = min_id;
  bucket_shift_ = std::min<int>(std::bit_width((max_id - min_id) / (ids_.size() / 4 + 1)), 63);
  bucket_starts_.assign(((max_id - min_id) >> bucket_shift_) + 3, 0);
  for (const uint64_t id : ids_) ++bucket_starts_[GetBucket(id) + 1];
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  if (std::ranges::is_sorted(ids_)) return;

  positions_.resize(ids_.size());
  std::vector<uint32_t> ends = bucket_starts_;
  for (uint32_t i = 0; i < ids_.size(); ++i) positions_[ends[GetBucket(ids_[i])]++] = i;
  const auto key = [&](uint32_t position) { return std::pair(ids_[position], position); };
  for (size_t i = 0; i + 1 < ends.size(); ++i) {
    const std::span bucket(positions_.data() + bucket_starts_[i], positions_.data() + ends[i]);
    if (!std::ranges::is_sorted(bucket, {}, key)) std::ranges::sort(bucket, {}, key);
  }
  std::vector<uint64_t> sorted(ids_.size());
  std::ranges::transform(positions_, sorted.begin(), [&](uint32_t i) { return ids_[i]; });
  ids_ = std::move(sorted);
}

size_t IdIndex::GetBucket(uint64_t id) const {
  return std::min<uint64_t>((id - min_id_) >> bucket_shift_, bucket_starts_.size() - 2);
}

uint32_t IdIndex::Find(uint64_t id) const {
  const size_t bucket = GetBucket(id);
  size_t rank = bucket_starts_[bucket];
  size_t count = bucket_starts_[bucket + 1] - rank;
  if (count == 0) return kMissing;
  // Unlike std::lower_bound, this binary search does not branch on the ids, which would be
  // unpredictable.
  for (; count > 1; count -= count / 2) rank += ids_[rank + count / 2 - 1] < id ? count / 2 : 0;
  if (ids_[rank] != id) return kMissing;
  return positions_.empty() ? rank : positions_[rank];
}

void IdIndex::FindAll(std::span<const uint64_t> ids, std::vector<uint32_t>& positions) const {
  constexpr size_t kPrefetchDistance = 16;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i + 2 * kPrefetchDistance < ids.size()) {
      __builtin_prefetch(&bucket_starts_[GetBucket(ids[i + 2 * kPrefetchDistance])]);
      const uint32_t start = bucket_starts_[GetBucket(ids[i + kPrefetchDistance])];
      __builtin_prefetch(ids_.data() + start);
      __builtin_prefetch(ids_.data() + std::min<size_t>(start + 7, ids_.size()));
      if (!positions_.empty()) __builtin_prefetch(positions_.data() + start);
    }
    positions.push_back(Find(ids[i]));
  }
}

}  // namespace lifeline::tools::hprof

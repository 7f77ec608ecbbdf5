#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "lifeline/ref.h"

namespace lifeline::tools {

// The modelled cache and TLB misses of one traversal of the object graph. They measure how well
// the objects' placement suits that traversal.
struct LocalityStats {
  uint64_t object_count = 0;
  uint64_t cache_misses = 0;
  uint64_t tlb_misses = 0;

  LocalityStats& operator+=(const LocalityStats& other) {
    object_count += other.object_count;
    cache_misses += other.cache_misses;
    tlb_misses += other.tlb_misses;
    return *this;
  }
};

// Simulates a direct-mapped cache and a direct-mapped TLB. They are about the size of the L2 cache
// and the L2 TLB of a phone's core.
class LocalityModel {
 public:
  static constexpr uint32_t kCacheLineBytes = 64;
  static constexpr uint32_t kCacheLineCount = 4096;
  static constexpr uint32_t kTlbEntryCount = 1024;
  static_assert(std::has_single_bit(kCacheLineCount) && std::has_single_bit(kTlbEntryCount));

  explicit LocalityModel(uint32_t page_bytes) : page_shift_(std::countr_zero(page_bytes)) {}

  void RecordHeaderRead(Ref object) {
    const auto address = static_cast<uint32_t>(object);
    ++stats_.object_count;
    stats_.cache_misses += InsertTag(cache_tags_, address / kCacheLineBytes) ? 1 : 0;
    stats_.tlb_misses += InsertTag(tlb_tags_, address >> page_shift_) ? 1 : 0;
  }
  const LocalityStats& stats() const { return stats_; }

 private:
  // Returns true if `tag` was absent from `tags`, which is a miss.
  static bool InsertTag(std::vector<uint32_t>& tags, uint32_t tag) {
    return std::exchange(tags[tag & (tags.size() - 1)], tag) != tag;
  }

  uint32_t page_shift_;
  std::vector<uint32_t> cache_tags_ = std::vector<uint32_t>(kCacheLineCount, UINT32_MAX);
  std::vector<uint32_t> tlb_tags_ = std::vector<uint32_t>(kTlbEntryCount, UINT32_MAX);
  LocalityStats stats_;
};

}  // namespace lifeline::tools

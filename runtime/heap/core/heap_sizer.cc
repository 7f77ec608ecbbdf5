

#include "runtime/heap/core/heap_sizer.h"

#include <algorithm>

#include "runtime/heap/base/saturating.h"

namespace lifeline {

HeapSizer::HeapSizer(const Options& options)
    : options_(options),
      limit_(options.growth_limit != 0 ? options.growth_limit : options.heap_limit),
      target_(options.adaptive_sizing ? std::min(options.start_size, limit()) : limit()) {
  SetConcurrentStart(0, full_forecast_.allocation_bytes);
}

uint64_t HeapSizer::ComputeTarget(const CollectionRecord& record, double multiplier) const {
  const double used = record.used_bytes;
  const double max_free = options_.max_free;
  const double min_free = std::min<double>(options_.min_free, max_free);
  const double ideal_free = used * (1 / options_.target_utilization - 1);
  const double target =
      record.full ? used + std::clamp(ideal_free, min_free, max_free) * multiplier
                  : std::clamp<double>(target_, used + min_free, used + max_free * multiplier);
  return std::min(static_cast<uint64_t>(target), limit());
}

double HeapSizer::ComputeNativeUrgency(uint64_t used_bytes, uint64_t old_native_bytes,
                                       uint64_t new_native_bytes) const {
  // The weights are ART's.
  const double weighted_bytes = new_native_bytes / 2.0 + old_native_bytes / 65536.0;
  const double allowance = (target_ / 8.0 + options_.max_free) * growth_multiplier() / 2;
  return (used_bytes + weighted_bytes) / (concurrent_start_ + allowance);
}

void HeapSizer::SetTarget(uint64_t target, uint64_t used_bytes) {
  target_ = options_.adaptive_sizing ? std::min(target, limit()) : limit();
  SetConcurrentStart(used_bytes, full_forecast_.allocation_bytes);
}

void HeapSizer::SetForeground(bool is_foreground, uint64_t used_bytes) {
  is_foreground_ = is_foreground;
  if (is_foreground && foreground_target_ > target_) SetTarget(foreground_target_, used_bytes);
}

void HeapSizer::ClearGrowthLimit(uint64_t used_bytes) {
  limit_ = options_.heap_limit;
  SetTarget(target_, used_bytes);
}

void HeapSizer::OnCollectionEnd(const CollectionRecord& record, ConcurrentAllocation allocation,
                                bool is_next_full) {
  if (options_.adaptive_sizing) {
    foreground_target_ = ComputeTarget(record, foreground_multiplier());
    target_ = ComputeTarget(record, growth_multiplier());
  }
  // One short collection says little about the next, so the forecast decays by a quarter at most.
  Forecast& last = record.full ? full_forecast_ : young_forecast_;
  const uint64_t free_bytes = SubtractSaturating(target_, record.used_bytes);
  last.allocation_bytes =
      std::max({allocation.actual_bytes, last.outrun_count > 0 ? free_bytes / 2 : 0,
                last.allocation_bytes - last.allocation_bytes / 4});
  const bool was_outrun =
      allocation.demanded_bytes * 5 / 4 > SubtractSaturating(limit(), record.used_bytes);
  last.outrun_count = was_outrun ? last.outrun_count + 1 : 0;

  // Mutators that demand nearly all free memory during a collection must wait for it in any case.
  // Starting it early would then only double the number of collections.
  const Forecast& next = is_next_full ? full_forecast_ : young_forecast_;
  SetConcurrentStart(record.used_bytes, next.outrun_count >= 2 ? 0 : next.allocation_bytes);
}

void HeapSizer::SetConcurrentStart(uint64_t used_bytes, uint64_t expected_allocation_bytes) {
  // A mutator that waited allocated less than it would have. The extra half lets the headroom grow.
  const uint64_t headroom =
      options_.deterministic ? 0 : expected_allocation_bytes + expected_allocation_bytes / 2;
  const uint64_t free_bytes = SubtractSaturating(target_, used_bytes);
  concurrent_start_ = target_ - std::min(std::max(headroom, target_ / 64), free_bytes / 2);
}

}  // namespace lifeline



#include "runtime/heap/core/gc_trigger_policy.h"

#include <algorithm>
#include <cmath>

#include "lifeline/byte_size.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/heap/core/collection_request.h"

namespace lifeline {
namespace {

constexpr uint64_t kMinCheckIntervalNs = 10'000'000;
// A thread that registers native memory waits for the collection if both of these are exceeded.
constexpr double kBlockingNativeUrgency = 4;
constexpr uint64_t kBlockingNativeBytes = kGiB;

}  // namespace

void GcTriggerPolicy::OnAllocationSlowPath(Thread& thread) {
  CheckOccupancy(thread);
  if (options_.time_based_gc) CheckGarbageTime();
}

void GcTriggerPolicy::CheckOccupancy(Thread& thread) {
  if (accounting_.GetTriggerOccupancy() < sizer_.concurrent_start() || scheduler_.IsBusy()) return;
  accounting_.OnCollectionRequested();
  if (scheduler_.TryStartCollection({}) && options_.deterministic) {
    waiter_.RunWait(thread, Cause::kBackground, [this] { scheduler_.WaitUntilIdle(); });
  }
}

void GcTriggerPolicy::OnCollectionEnd(const CollectionRecord& record) {
  old_native_bytes_ = native_bytes_.load();
  if (options_.deterministic) return;
  last_collection_end_ns_ = scheduler_.GetTimeNs();
  last_collection_cpu_ns_ = record.counts.gc_thread_ns;
  next_check_ns_ = kNever;
}

void GcTriggerPolicy::RequestFullCollection(Cause cause) {
  scheduler_.TryStartCollection({cause, CollectionKind::kFull});
  if (options_.deterministic) waiter_.RunWait(cause, [this] { scheduler_.WaitUntilIdle(); });
}

void GcTriggerPolicy::AddNativeBytes(uint64_t bytes) {
  const uint64_t total_bytes = native_bytes_ += bytes;
  const uint64_t old_bytes = std::min(old_native_bytes_.load(), total_bytes);
  const double urgency =
      sizer_.ComputeNativeUrgency(pool_.used_bytes(), old_bytes, total_bytes - old_bytes);
  if (urgency < 1) return;
  RequestFullCollection(Cause::kNativeAlloc);
  if (urgency > kBlockingNativeUrgency && total_bytes > kBlockingNativeBytes) {
    waiter_.RunWait(Cause::kNativeAlloc, [this] { scheduler_.WaitForCurrentCollection(); });
  }
}

void GcTriggerPolicy::RemoveNativeBytes(uint64_t bytes) {
  uint64_t expected = native_bytes_;
  while (!native_bytes_.compare_exchange_weak(expected, SubtractSaturating(expected, bytes))) {
  }
  // This update can race with another. Losing it only shifts the next collection slightly.
  old_native_bytes_ = std::min(old_native_bytes_.load(), native_bytes_.load());
}

// The cost of garbage is its size multiplied by the time for which it is kept. A collection is due
// once that equals the CPU cost of the last one, where Options::memory_per_cpu bytes are worth 1%
// of a processor.
void GcTriggerPolicy::CheckGarbageTime() {
  const double budget =
      100.0 * last_collection_cpu_ns_ * options_.memory_per_cpu * sizer_.growth_multiplier();
  const double allocated_bytes = accounting_.GetAllocatedBytesSinceCollection();
  if (budget == 0 || allocated_bytes == 0 || scheduler_.IsBusy()) return;
  const uint64_t last_end_ns = last_collection_end_ns_;
  const uint64_t now_ns = scheduler_.GetTimeNs();
  const double elapsed_ns = now_ns - last_end_ns;
  if (allocated_bytes * elapsed_ns >= budget) {
    scheduler_.TryStartCollection({});
    return;
  }
  // The budget is reached after this long if allocation continues at its mean rate. If allocation
  // stops, it is reached later, and the task checks again.
  const auto estimate_ns =
      static_cast<uint64_t>(std::min(std::sqrt(elapsed_ns * budget / allocated_bytes), 1e18));
  const uint64_t due_ns = std::max(last_end_ns + estimate_ns, now_ns + kMinCheckIntervalNs);
  if (due_ns + kMinCheckIntervalNs > next_check_ns_) return;
  next_check_ns_ = due_ns;
  scheduler_.PostTask(garbage_time_task_, due_ns);
}

}  // namespace lifeline

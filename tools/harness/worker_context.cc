#include "tools/harness/worker_context.h"

#include <utility>

#include "runtime/os/clock.h"
#include "tools/harness/graph_digest.h"
#include "tools/harness/thread_coordinator.h"
#include "tools/support/process.h"

namespace lifeline::tools {

void ThrottleAllocation(MutatorBase& mutator, uint64_t start_ns, uint64_t allocated_bytes,
                        uint64_t bytes_per_second) {
  if (bytes_per_second == kUnlimited) return;
  const double seconds =
      static_cast<double>(allocated_bytes) / static_cast<double>(bytes_per_second);
  const uint64_t deadline_ns = start_ns + static_cast<uint64_t>(seconds * 1e9);
  if (os::GetMonotonicNs() >= deadline_ns) return;
  const NativeRegion native(mutator);
  SleepUntilNs(deadline_ns);
}

void WorkerContext::BeginMeasuredWork(MutatorBase& mutator) {
  mutator_ = &mutator;
  const NativeRegion native(mutator);
  coordinator_.EndTurn(index_, /*has_more_work=*/true);
  coordinator_.WaitAtBarrier();  // Every starting heap is built.
  coordinator_.WaitAtBarrier();  // The measured interval has begun.
  start_ns_ = os::GetMonotonicNs();
  allocated_bytes_ = 0;
  next_tick_bytes_ = kTickIntervalBytes;
  coordinator_.WaitForTurn(index_);
}

void WorkerContext::RecordUnthrottledAllocation(uint64_t bytes) {
  allocated_bytes_ += bytes;
  YieldToOtherWorkers();
}

void WorkerContext::HandleTick() {
  next_tick_bytes_ = allocated_bytes_ + kTickIntervalBytes;
  YieldToOtherWorkers();
  ThrottleAllocation(*mutator_, start_ns_, allocated_bytes_, limits_.bytes_per_second);
}

void WorkerContext::YieldToOtherWorkers() {
  coordinator_.allocated_bytes() +=
      allocated_bytes_ - std::exchange(published_bytes_, allocated_bytes_);
  if (coordinator_.is_round_robin()) {
    const NativeRegion native(*mutator_);
    coordinator_.EndTurn(index_, /*has_more_work=*/true);
    coordinator_.WaitForTurn(index_);
  } else {
    coordinator_.RethrowIfFailed();
  }
}

void WorkerContext::EndMeasuredWork(std::span<const Ref> roots) {
  {
    const NativeRegion native(*mutator_);
    coordinator_.EndTurn(index_, /*has_more_work=*/false);
    coordinator_.WaitAtBarrier();  // Every worker has finished.
    // The measurements have been taken, so they exclude the checksum's time and memory.
    coordinator_.WaitAtBarrier();
  }
  const GraphDigest digest = ComputeGraphDigest(*mutator_, roots);
  result_.allocated_bytes = allocated_bytes_;
  result_.checksum = digest.checksum;
  result_.final_live_bytes = digest.reachable_bytes;
  result_.locality = digest.locality;
}

}  // namespace lifeline::tools

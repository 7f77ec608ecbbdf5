

#include "runtime/heap/core/footprint_policy.h"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "runtime/heap/base/saturating.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/trim.h"

namespace lifeline {
namespace {

constexpr uint64_t kNsPerMs = 1'000'000;
constexpr uint64_t kTrimDelayNs = 5000 * kNsPerMs;
constexpr uint64_t kFirstPostForkDelayNs = 2000 * kNsPerMs;
constexpr uint64_t kLaterPostForkDelayNs = 4 * kFirstPostForkDelayNs;
constexpr uint64_t kMaxPostForkJitterMs = 20'000;

// The jitter depends on the user id, so that a zygote's children do not all collect at once.
uint64_t GetPostForkJitterNs() {
  return std::minstd_rand(getuid())() % kMaxPostForkJitterMs * kNsPerMs;
}

}  // namespace

FootprintPolicy::FootprintPolicy(const CollectorContext& context, HeapSizer& sizer,
                                 const HeapAccounting& accounting, const ActiveCollector& collector,
                                 GcTriggerPolicy& trigger_policy, CollectionWaiter& waiter,
                                 Scheduler& scheduler)
    : context_(context),
      sizer_(sizer),
      accounting_(accounting),
      collector_(collector),
      trigger_policy_(trigger_policy),
      waiter_(waiter),
      scheduler_(scheduler),
      collection_mutex_(context.collection_mutex) {
  context.spaces.pool.set_limit(sizer.limit());
}

Task FootprintPolicy::CreateTask(void (FootprintPolicy::*step)()) {
  return Task([this, step] {
    const os::MutexLock lock(collection_mutex_);
    (this->*step)();
  });
}

void FootprintPolicy::RunBetweenCollections(const std::function<void()>& body) {
  context_.host.RunBlocked(nullptr, [&] {
    const os::MutexLock lock(collection_mutex_);
    body();
  });
}

void FootprintPolicy::SetTarget(uint64_t target) {
  sizer_.SetTarget(target, context_.spaces.pool.used_bytes());
  UpdatePoolLimits();
}

void FootprintPolicy::UpdatePoolLimits() {
  collection_mutex_.AssertHeld();
  context_.spaces.pool.set_limit(sizer_.limit());
  context_.spaces.pool.set_resident_cap(sizer_.target());
}

void FootprintPolicy::OnCollectionEnd() {
  collection_mutex_.AssertHeld();
  has_collected_since_fork_ = true;
  // A heap of fixed size keeps its memory, since the program has asked for all of it.
  if (context_.options.deterministic || !context_.options.adaptive_sizing) return;
  scheduler_.PostTask(trim_task_, scheduler_.GetTimeNs() + kTrimDelayNs,
                      Scheduler::IfQueued::kKeepDueTime);
}

void FootprintPolicy::TrimIdleHeap() { TrimConcurrently(context_, *collector_); }

void FootprintPolicy::SetForeground(bool is_foreground) {
  if (is_foreground_.exchange(is_foreground) == is_foreground) return;
  scheduler_.PostTask(process_state_task_, scheduler_.GetTimeNs());
  if (context_.options.deterministic) {
    waiter_.RunWait(Cause::kCollectorTransition, [this] { scheduler_.WaitUntilIdle(); });
  }
}

void FootprintPolicy::ApplyProcessState() {
  const bool is_foreground = is_foreground_;
  sizer_.SetForeground(is_foreground, context_.spaces.pool.used_bytes());
  UpdatePoolLimits();
  if (is_foreground) return;
  // A collector that compacts in the foreground too is not run again for little garbage.
  const bool always_compacts = collector_.barrier() != Barrier::kRuns;
  const uint64_t free_bytes = SubtractSaturating(sizer_.target(), accounting_.retained_bytes());
  if (always_compacts && accounting_.GetAllocatedBytesSinceCollection() < free_bytes / 4) return;
  // If another collection has been requested already, that one does the compaction.
  scheduler_.SetMinNextKind(CollectionKind::kFullCompacting);
  scheduler_.TryStartCollection({Cause::kCollectorTransition});
}

void FootprintPolicy::ClearGrowthLimit() {
  RunBetweenCollections([this] {
    sizer_.ClearGrowthLimit(context_.spaces.pool.used_bytes());
    UpdatePoolLimits();
  });
}

void FootprintPolicy::CompactAndTrim() {
  // The cause is not Cause::kExplicit, for which cms does not compact.
  waiter_.RunWait(Cause::kCollectorTransition, [this] {
    scheduler_.CollectAndWait({Cause::kCollectorTransition, CollectionKind::kFullCompacting});
    const os::MutexLock lock(collection_mutex_);
    TrimFully(context_, *collector_);
  });
}

void FootprintPolicy::StartZygoteChild() {
  RunBetweenCollections([this] {
    collection_mutex_.AssertHeld();
    context_.mover.OpenDescriptor();
    scheduler_.StartThread();
    scheduler_.SetMinNextKind(CollectionKind::kFull);
    has_collected_since_fork_ = false;
    trigger_policy_.ForgetCollectionCost();
    SetTarget(sizer_.limit());
    if (context_.options.deterministic || !context_.options.adaptive_sizing) return;
    const uint64_t now_ns = scheduler_.GetTimeNs();
    if (sizer_.target() > context_.options.start_size) {
      scheduler_.PostTask(lower_target_task_, now_ns + kFirstPostForkDelayNs);
    } else {
      scheduler_.PostTask(post_fork_collection_task_,
                          now_ns + kLaterPostForkDelayNs + GetPostForkJitterNs());
    }
  });
}

// Lowers the target from the growth limit to a quarter of it, and at the next call to the start
// size.
void FootprintPolicy::LowerTargetAfterFork() {
  collection_mutex_.AssertHeld();
  if (has_collected_since_fork_) return;
  const uint64_t start_size = context_.options.start_size;
  const uint64_t quarter = std::max(sizer_.limit() / 4, start_size);
  SetTarget(sizer_.target() > quarter ? quarter : start_size);
  const uint64_t due_ns = scheduler_.GetTimeNs() + kLaterPostForkDelayNs;
  if (sizer_.target() > start_size) return scheduler_.PostTask(lower_target_task_, due_ns);
  scheduler_.PostTask(post_fork_collection_task_, due_ns + GetPostForkJitterNs());
}

void FootprintPolicy::CollectAfterFork() {
  collection_mutex_.AssertHeld();
  if (!has_collected_since_fork_) scheduler_.TryStartCollection({});
}

}  // namespace lifeline

#include "tools/recorder/agent/recording.h"

#include <algorithm>

#include "lifeline/byte_size.h"

namespace lifeline::recorder {
namespace {

constexpr uint64_t kMinEpochBytes = 256 * kKiB;
constexpr uint64_t kSkippedEpochBytes = 16 * kMiB;

}  // namespace

Recording::Recording(const AgentSettings& settings, int log_fd, jvmtiEnv& jvmti, JNIEnv& jni,
                     const Rewriter& rewriter)
    : settings_(settings), log_fd_(log_fd), jvmti_(jvmti), tracker_(vm_, log_, rewriter) {
  tracker_.Skip(ScopedSuspendAll(jvmti_, jni).FindRoots(vm_));
  origin_bytes_ = tracker_.allocated_bytes();
}

// The cost of a snapshot is proportional to the live bytes, so taking one each time the program has
// allocated that many bytes makes snapshots a constant fraction of the run. It also bounds the live
// size between snapshots to twice the peak that they observe.
bool Recording::IsSnapshotDue() const {
  const uint64_t target_bytes = started_ ? settings_.length : settings_.skip;
  const uint64_t remaining_bytes = target_bytes - std::min(target_bytes, GetProgressBytes());
  const uint64_t epoch_bytes =
      std::min(remaining_bytes, started_ ? live_bytes_ : kSkippedEpochBytes);
  return static_cast<uint64_t>(vm_.top() - tracker_.position()) >=
             std::max(epoch_bytes, kMinEpochBytes) ||
         (started_ && log_.pending() >= AccessLog::kCapacity / 4);
}

void Recording::TakeSnapshot(JNIEnv& jni) {
  ScopedSuspendAll suspension(jvmti_, jni);
  const Roots roots = suspension.FindRoots(vm_);
  if (started_) {
    AppendEpoch(tracker_.BuildNextEpoch(roots));
    return;
  }
  tracker_.Skip(roots);
  if (GetProgressBytes() < settings_.skip) return;
  started_ = true;
  origin_bytes_ = tracker_.allocated_bytes();
  AppendEpoch(tracker_.BuildStartingHeap(roots));
}

void Recording::AppendEpoch(const Epoch& epoch) {
  live_bytes_ = epoch.live_bytes;
  WriteEpoch(log_fd_, epoch);
}

}  // namespace lifeline::recorder

#pragma once

#include "tools/recorder/agent/heap_tracker.h"
#include "tools/recorder/agent_settings.h"

namespace lifeline::recorder {

// Decides when to suspend the program for a snapshot, and writes the epochs. Throws Error.
class Recording {
 public:
  // Allocation is counted from the construction of this object.
  Recording(const AgentSettings& settings, int log_fd, jvmtiEnv& jvmti, JNIEnv& jni,
            const Rewriter& rewriter);

  const HotSpot& vm() const { return vm_; }
  const AccessLog& log() const { return log_; }

  bool IsSnapshotDue() const;
  void TakeSnapshot(JNIEnv& jni);

  bool started() const { return started_; }
  bool HasReachedLength() const { return started_ && GetProgressBytes() >= settings_.length; }
  // Returns the bytes allocated, in ART's sizes, since construction or, once started(), since the
  // starting heap.
  uint64_t GetProgressBytes() const { return tracker_.allocated_bytes() - origin_bytes_; }
  std::string EncodeClasses() const { return trace::EncodeHeader({tracker_.classes()}); }

 private:
  void AppendEpoch(const Epoch& epoch);

  AgentSettings settings_;
  int log_fd_;
  jvmtiEnv& jvmti_;
  HotSpot vm_;
  AccessLog log_;
  HeapTracker tracker_;
  bool started_ = false;
  uint64_t origin_bytes_ = 0;
  uint64_t live_bytes_ = 0;
};

}  // namespace lifeline::recorder

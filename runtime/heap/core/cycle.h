#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "lifeline/listener.h"
#include "runtime/heap/core/collection_request.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/os/check.h"

namespace lifeline {

class Collector;

// One collection. A collector runs each of its phases through this class, which times them and
// keeps the CollectionRecord.
class Cycle {
 public:
  Cycle(const CollectorContext& context, Collector& collector, CollectionRequest request,
        bool is_detailed);

  bool is_full() const { return record_.full; }
  bool is_full_compacting() const { return is_full_compacting_; }
  // Whether a listener has asked for record().detail.
  bool is_detailed() const { return is_detailed_; }
  CollectionRecord& record() { return record_; }

  // Runs `body` while mutators run.
  void RunConcurrently(Phase phase, const std::function<void()>& body);
  // Runs `body` with every mutator suspended. The phase's time includes suspending them.
  void RunInPause(Phase phase, const std::function<void()>& body);

  // Every collection calls this once, in the pause that fixes the set of live objects. It retires
  // each thread's buffers. Objects that are allocated later are black: they survive this collection
  // without being marked. With `above_live_pages` they are placed above every page in use, as a
  // sliding compaction requires.
  void BeginBlackAllocation(bool above_live_pages);
  // The value of Statistics::tlab_bytes at that call.
  uint64_t allocated_bytes_before_black() const {
    DCHECK(allocated_bytes_before_black_.has_value());
    return *allocated_bytes_before_black_;
  }

 private:
  void RunPhase(Phase phase, bool is_pause, const std::function<void()>& body);
  void RunPauseBody(const std::function<void()>& body);

  const CollectorContext& context_;
  Collector& collector_;
  const bool is_full_compacting_;
  const bool is_detailed_;
  std::optional<uint64_t> allocated_bytes_before_black_;
  CollectionRecord record_;
};

}  // namespace lifeline

#pragma once

#include <cstdint>
#include <optional>

#include "lifeline/heap.h"
#include "tools/harness/worker_context.h"

namespace lifeline::tools {

// A source of mutator work: a trace, a heap dump with a churn model, or a built-in workload.
class Input {
 public:
  virtual ~Input() = default;

  // Returns the maximum live size of one thread's copy of the input. It is known before the heap
  // exists, so that the heap limit can be a multiple of it.
  virtual uint64_t peak_live_bytes() const = 0;
  // For a heap dump, returns the fraction of its bytes that the churn model can replace.
  virtual std::optional<double> replaceable_share() const { return {}; }
  // Returns the limits that apply unless --rate or --length overrides them.
  virtual AllocationLimits default_limits() const { return {}; }

  // Must be called once, before any call to Run.
  virtual void DefineClasses(Heap& heap) = 0;
  // Attaches the calling thread, builds the starting heap and calls worker.BeginMeasuredWork. It
  // then works until the input ends or worker.IsDone(), and calls worker.EndMeasuredWork. Several
  // threads may call it at once, and each runs its own copy of the input.
  virtual void Run(Heap& heap, WorkerContext& worker) const = 0;
};

}  // namespace lifeline::tools

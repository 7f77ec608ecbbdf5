#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/heap.h"
#include "tools/harness/input.h"

namespace lifeline::tools {

// The work of one worker thread.
struct WorkerTask {
  const Input* input;
  AllocationLimits limits;
};

struct MeasuredCollection : CollectionRecord {
  // The bytes that all workers had allocated when the collection ended. It can lag by one tick
  // (WorkerContext::kTickIntervalBytes) for each worker.
  uint64_t allocated_bytes = 0;
};

// The results of the measured interval, which begins when the starting heaps are built and ends
// when the last worker stops.
struct Measurement {
  uint64_t start_ns = 0;
  uint64_t wall_ns = 0;
  uint64_t cpu_ns = 0;
  uint64_t peak_rss_bytes = 0;
  Statistics statistics;
  std::vector<MeasuredCollection> collections;
  std::vector<WorkerResult> worker_results;  // In the order of the tasks.
};

// Receives a call just before the measured interval and another just after it. During both calls
// every worker is waiting at a barrier and still holds its roots.
class MeasurementObserver {
 public:
  virtual ~MeasurementObserver() = default;
  virtual void OnMeasurementStart(Heap& /*heap*/) {}
  virtual void OnMeasurementEnd(Heap& /*heap*/) {}
};

// Runs each task on its own thread, and rethrows the first exception of any thread. With
// `record_detail`, each collection's record includes its CollectionDetail.
Measurement MeasureTasks(Heap& heap, std::span<const WorkerTask> tasks,
                         MeasurementObserver& observer, bool record_detail);

}  // namespace lifeline::tools

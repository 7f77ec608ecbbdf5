#include "tools/harness/measurement.h"

#include <thread>

#include "runtime/os/clock.h"
#include "tools/harness/thread_coordinator.h"
#include "tools/support/process.h"

namespace lifeline::tools {
namespace {

// Appends a record to `records` for each collection that ends during its lifetime.
class CollectionRecorder : public Listener {
 public:
  CollectionRecorder(Heap& heap, ThreadCoordinator& coordinator,
                     std::vector<MeasuredCollection>& records, bool record_detail)
      : heap_(heap), coordinator_(coordinator), records_(records), record_detail_(record_detail) {
    heap_.AddListener(*this);
  }
  ~CollectionRecorder() override { heap_.RemoveListener(*this); }

  bool WantsDetail() const override { return record_detail_; }
  void OnCollection(const CollectionRecord& record) override {
    records_.push_back({record, coordinator_.allocated_bytes()});
  }

 private:
  Heap& heap_;
  ThreadCoordinator& coordinator_;
  std::vector<MeasuredCollection>& records_;
  bool record_detail_;
};

// The heap of a program that has been running for a while is mature. Two collections promote the
// starting heap under every collector, so a generational collector is not charged for copying it
// out of the young generation.
void PromoteStartingHeap(Heap& heap) {
  {
    Mutator<> mutator(heap);
    mutator.Collect();
    mutator.Collect();
  }
  heap.WaitUntilIdle();
}

// The body of the measuring thread. Its four barriers pair with the two in
// WorkerContext::BeginMeasuredWork and the two in WorkerContext::EndMeasuredWork.
void TakeMeasurements(Heap& heap, ThreadCoordinator& coordinator, MeasurementObserver& observer,
                      bool record_detail, Measurement& measurement) {
  coordinator.WaitAtBarrier();  // Every starting heap is built.
  PromoteStartingHeap(heap);
  {
    const CollectionRecorder recorder(heap, coordinator, measurement.collections, record_detail);
    observer.OnMeasurementStart(heap);
    heap.ResetStatistics();
    ResetPeakRss();
    const uint64_t start_cpu_ns = GetProcessCpuNs();
    measurement.start_ns = os::GetMonotonicNs();
    coordinator.WaitAtBarrier();  // Releases the workers.
    coordinator.WaitAtBarrier();  // Every worker has finished.
    measurement.wall_ns = os::GetMonotonicNs() - measurement.start_ns;
    // A collection that the workers triggered is part of their cost, even if it is still running.
    heap.WaitUntilIdle();
    measurement.cpu_ns = GetProcessCpuNs() - start_cpu_ns;
    measurement.peak_rss_bytes = GetPeakRssBytes();
    measurement.statistics = heap.statistics();
    observer.OnMeasurementEnd(heap);
  }
  coordinator.WaitAtBarrier();  // Lets the workers compute their checksums.
}

void RunWorker(Heap& heap, ThreadCoordinator& coordinator, size_t index, const WorkerTask& task,
               WorkerResult& result) {
  try {
    WorkerContext worker(coordinator, index, task.limits);
    coordinator.WaitForTurn(index);
    task.input->Run(heap, worker);
    result = std::move(worker.result());
  } catch (...) {
    coordinator.ReportFailure(std::current_exception());
  }
}

}  // namespace

Measurement MeasureTasks(Heap& heap, std::span<const WorkerTask> tasks,
                         MeasurementObserver& observer, bool record_detail) {
  Measurement measurement;
  measurement.worker_results.resize(tasks.size());
  ThreadCoordinator coordinator(tasks.size(), /*is_round_robin=*/heap.options().deterministic);
  std::vector<std::jthread> threads;
  try {
    for (size_t i = 0; i < tasks.size(); ++i) {
      threads.emplace_back(
          [&, i] { RunWorker(heap, coordinator, i, tasks[i], measurement.worker_results[i]); });
    }
    TakeMeasurements(heap, coordinator, observer, record_detail, measurement);
  } catch (...) {
    coordinator.ReportFailure(std::current_exception());
  }
  threads.clear();
  coordinator.RethrowIfFailed();
  return measurement;
}

}  // namespace lifeline::tools

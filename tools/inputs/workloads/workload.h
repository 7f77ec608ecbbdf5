#pragma once

#include <memory>
#include <utility>

#include "tools/harness/input.h"
#include "tools/inputs/workloads/workload_runtime.h"

namespace lifeline::workloads {

// A workload with no natural end allocates this many times its live size, which causes about that
// many collections at `--heap 2x`.
inline constexpr uint64_t kLiveSizeMultiplier = 25;

// Adapts a benchmark to the Input interface. `Benchmark` must have the methods
// ComputePeakLiveBytes() and Run(runtime, worker).
template <typename Benchmark>
class Workload : public tools::Input {
 public:
  Workload(Benchmark benchmark, tools::AllocationLimits limits)
      : benchmark_(std::move(benchmark)), limits_(limits) {}

  uint64_t peak_live_bytes() const override { return benchmark_.ComputePeakLiveBytes(); }
  tools::AllocationLimits default_limits() const override { return limits_; }
  void DefineClasses(Heap& heap) override { classes_ = DefinedClasses::Define(heap); }
  void Run(Heap& heap, tools::WorkerContext& worker) const override {
    heap.Run([&](auto& mutator) {
      WorkloadRuntime runtime(mutator, classes_);
      benchmark_.Run(runtime, worker);
    });
  }

 private:
  Benchmark benchmark_;
  tools::AllocationLimits limits_;
  DefinedClasses classes_{};
};

// Makes an input that stops after allocating kLiveSizeMultiplier times its peak live size.
template <typename Benchmark>
std::unique_ptr<tools::Input> MakeOpenEndedWorkload(
    const Benchmark& benchmark,
    uint64_t bytes_per_second = tools::AllocationLimits{}.bytes_per_second) {
  return std::make_unique<Workload<Benchmark>>(
      benchmark, tools::AllocationLimits{bytes_per_second,
                                         kLiveSizeMultiplier * benchmark.ComputePeakLiveBytes()});
}

std::unique_ptr<tools::Input> MakeGcBench(double scale);
std::unique_ptr<tools::Input> MakeBinaryTrees(double scale);
std::unique_ptr<tools::Input> MakeSplay(double scale);
std::unique_ptr<tools::Input> MakeInterleaved(double scale);
std::unique_ptr<tools::Input> MakePhaseChange(double scale);
std::unique_ptr<tools::Input> MakeRandomDeaths(double scale);
std::unique_ptr<tools::Input> MakeScroll(double scale);

}  // namespace lifeline::workloads

// The workload random-deaths is designed to defeat a collector that keeps dense pages in place. At
// every collection, each page that holds live objects is neither dense nor sparse.

#include <algorithm>
#include <cstring>

#include "tools/inputs/workloads/random.h"
#include "tools/inputs/workloads/workload.h"

namespace lifeline::workloads {
namespace {

// A table of cells that are replaced at random. Each round starts with a burst of new cells, a
// fifth of which die immediately, and continues with pages that hold only garbage. A quarter of all
// allocations therefore replace a cell, so each old page loses 22% of its live objects for every
// live size allocated.
class RandomDeaths {
 public:
  explicit RandomDeaths(double scale) : row_count_(static_cast<uint32_t>(1440 * scale)) {}

  uint64_t ComputePeakLiveBytes() const {
    return ArrayBytes(sizeof(Ref), row_count_) + kCellBytes +
           row_count_ * (ArrayBytes(sizeof(Ref), kColumnCount) + kColumnCount * kCellBytes);
  }

  template <typename Runtime>
  void Run(Runtime& runtime, tools::WorkerContext& worker) const {
    const std::span<Ref> table = runtime.AllocateFrame(1);
    Random random(worker.index() + 1);
    const auto replace_cell = [&](uint32_t index) {
      const Ref cell = runtime.template NewArray<char>(kCellLength);
      const uint64_t random_value = random.Next();
      std::memcpy(runtime.template GetElements<char>(cell), &random_value, sizeof random_value);
      runtime.StoreElement(runtime.LoadElement(table[0], index / kColumnCount),
                           index % kColumnCount, cell);
    };

    table[0] = runtime.template NewArray<Ref>(row_count_);
    for (uint32_t row = 0; row < row_count_; ++row) {
      const Ref cells = runtime.template NewArray<Ref>(kColumnCount);
      runtime.StoreElement(table[0], row, cells);
    }
    for (uint32_t index = 0; index < row_count_ * kColumnCount; ++index) replace_cell(index);
    worker.BeginMeasuredWork(runtime.mutator());
    while (!worker.IsDone()) {
      for (uint32_t i = 0; i < kCellsPerRound; ++i) {
        if (i < kCellsPerBurst && i % 5 != 0) {
          replace_cell(random.NextBelow(row_count_ * kColumnCount));
        } else {
          runtime.template NewArray<char>(kCellLength);
        }
        worker.RecordAllocation(kCellBytes);
      }
    }
    worker.EndMeasuredWork(table);
  }

 private:
  static constexpr uint32_t kColumnCount = 256;
  static constexpr uint32_t kCellLength = 52;
  static constexpr uint64_t kCellBytes = ArrayBytes(1, kCellLength);
  static constexpr uint32_t kCellsPerBurst = 5 * 1024;
  static constexpr uint32_t kCellsPerRound = 16 * 1024;

  uint32_t row_count_;
};

}  // namespace

std::unique_ptr<tools::Input> MakeRandomDeaths(double scale) {
  return MakeOpenEndedWorkload(RandomDeaths(scale));
}

}  // namespace lifeline::workloads

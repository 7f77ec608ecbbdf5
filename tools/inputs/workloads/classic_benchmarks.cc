// gcbench, binary-trees and splay measure throughput, so they are not throttled unless --rate is
// given.

#include "tools/inputs/workloads/splay.h"
#include "tools/inputs/workloads/trees.h"
#include "tools/inputs/workloads/workload.h"

namespace lifeline::workloads {

std::unique_ptr<tools::Input> MakeGcBench(double scale) {
  return std::make_unique<Workload<GcBench>>(GcBench(scale),
                                             tools::AllocationLimits{tools::kUnlimited});
}

std::unique_ptr<tools::Input> MakeBinaryTrees(double scale) {
  return std::make_unique<Workload<BinaryTrees>>(BinaryTrees(scale),
                                                 tools::AllocationLimits{tools::kUnlimited});
}

std::unique_ptr<tools::Input> MakeSplay(double scale) {
  return MakeOpenEndedWorkload(Splay(scale), tools::kUnlimited);
}

}  // namespace lifeline::workloads

#include "tools/inputs/workloads/workload_registry.h"

#include <string>

#include "tools/inputs/workloads/workload.h"

namespace lifeline::workloads {

std::span<const WorkloadInfo> GetWorkloads() {
  static constexpr WorkloadInfo kWorkloads[] = {
      {"gcbench", MakeGcBench},
      {"binary-trees", MakeBinaryTrees},
      {"splay", MakeSplay},
      {"interleaved", MakeInterleaved},
      {"phase-change", MakePhaseChange},
      {"random-deaths", MakeRandomDeaths},
      {"scroll", MakeScroll},
  };
  return kWorkloads;
}

DefinedClasses DefinedClasses::Define(Heap& heap) {
  DefinedClasses classes{{},
                         heap.DefineArrayClass("byte[]", FieldType::kByte),
                         heap.DefineArrayClass("int[]", FieldType::kInt),
                         heap.DefineArrayClass("double[]", FieldType::kDouble),
                         heap.DefineArrayClass("java.lang.Object[]", FieldType::kReference)};
  for (size_t i = 0; i < kWorkloadClasses.size(); ++i) {
    ClassSpec spec{kWorkloadClasses[i].name};
    for (uint32_t field = 0; field < kWorkloadClasses[i].reference_count; ++field) {
      spec.fields.push_back({"reference" + std::to_string(field)});
    }
    if (kWorkloadClasses[i].has_long_field) spec.fields.push_back({"number", FieldType::kLong});
    classes.class_words[i] = heap.DefineClass(spec).word;
  }
  return classes;
}

}  // namespace lifeline::workloads

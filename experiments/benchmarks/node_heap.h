#pragma once

#include <benchmark/benchmark.h>

#include <string>

#include "lifeline/heap.h"

namespace lifeline {

// A heap that defines a 24-byte node class and a reference array class.
struct NodeHeap {
  explicit NodeHeap(const Options& options) : heap(options) {}

  Heap heap;
  Class node = heap.DefineClass({"Node", {{"left"}, {"right"}, {"value", FieldType::kLong}}});
  Field<Ref> left = heap.FindField<Ref>(node, "left");
  Field<Ref> right = heap.FindField<Ref>(node, "right");
  ArrayClass array = heap.DefineArrayClass("Object[]", FieldType::kReference);
};

// Registers `function(state, collector)` as NAME/COLLECTOR, for every collector.
template <typename Function, typename Configure>
bool RegisterForEveryCollector(const std::string& name, Function function, Configure configure) {
  for (const CollectorInfo& info : Collectors()) {
    const std::string collector(info.name);
    std::string label = name;
    configure(benchmark::RegisterBenchmark(label.append("/").append(collector).c_str(), function,
                                           collector));
  }
  return true;
}

}  // namespace lifeline

// Heap's constructor is defined here and not in heap/api/heap.cc, because it needs every collector.

#include <memory>

#include "lifeline/heap.h"
#include "lifeline/options.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/options/option_values.h"
#include "runtime/lifeline/collector_registry.h"

namespace lifeline {

Heap::Heap(const Options& options) {
  CheckOptions(options);
  native_heap_ = std::make_unique<NativeHeap>(options, FindCollectorFactory(options.collector));
}

}  // namespace lifeline

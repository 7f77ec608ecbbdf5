// Runs gcbench, binary-trees or splay on the Boehm-Demers-Weiser collector, from the same templates
// as `lifeline run`, and prints the measurements as JSON.
// Usage: boehm_peer WORKLOAD SCALE LENGTH_BYTES HEAP_BYTES

#define GC_THREADS
#include <fmt/core.h>
#include <gc/gc.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"
#include "runtime/os/clock.h"
#include "tools/inputs/workloads/splay.h"
#include "tools/inputs/workloads/trees.h"
#include "tools/support/process.h"

namespace lifeline::workloads {
namespace {

// Implements the interface of WorkloadRuntime (tools/inputs/workloads/workload_runtime.h) over
// libgc. It must be on the stack, where the conservative root scan finds its root slots and free
// lists.
class BoehmRuntime {
 public:
  using Ref = void**;

  std::span<Ref> AllocateFrame(size_t slot_count) {
    return std::span(slots_).subspan(std::exchange(slots_used_, slots_used_ + slot_count),
                                     slot_count);
  }
  void Poll() {}

  // Allocates from a local free list, as libgc advises for compilers. That saves a library call for
  // each object.
  template <ClassId kClass>
  Ref New() {
    constexpr size_t kWordCount = GetWorkloadClass(kClass).reference_count +
                                  (GetWorkloadClass(kClass).has_long_field ? 1 : 0);
    void*& free_list = free_lists_[static_cast<size_t>(kClass)];
    if (free_list == nullptr)
      free_list = CheckAllocation(GC_malloc_many(kWordCount * sizeof(void*)));
    const auto object = static_cast<Ref>(free_list);
    free_list = std::exchange(object[0], nullptr);
    return object;
  }
  Ref Load(Ref object, uint32_t index) { return static_cast<Ref>(object[index]); }
  void Store(Ref object, uint32_t index, Ref value) { object[index] = static_cast<void*>(value); }
  template <ClassId kClass>
  int64_t& GetLongField(Ref object) {
    return *reinterpret_cast<int64_t*>(object + GetWorkloadClass(kClass).reference_count);
  }

  template <typename T>
  Ref NewArray(uint64_t length) {
    return static_cast<Ref>(CheckAllocation(GC_malloc_atomic(length * sizeof(T))));
  }
  template <typename T>
  T* GetElements(Ref array) {
    return reinterpret_cast<T*>(array);
  }

  BoehmRuntime& mutator() { return *this; }

 private:
  static void* CheckAllocation(void* memory) {
    if (memory == nullptr) throw Error("out of memory; increase HEAP_BYTES");
    return memory;
  }

  std::array<Ref, 128> slots_ = {};
  size_t slots_used_ = 0;
  std::array<void*, kWorkloadClasses.size()> free_lists_ = {};
};

uint64_t max_pause_ns = 0;

// Updates max_pause_ns. The mutator is stopped for the whole of each collection.
void OnCollectionEvent(GC_EventType event) {
  static uint64_t start_ns = 0;
  if (event == GC_EVENT_START) start_ns = os::GetMonotonicNs();
  if (event == GC_EVENT_END) max_pause_ns = std::max(max_pause_ns, os::GetMonotonicNs() - start_ns);
}

// Implements the interface of WorkerContext (tools/harness/worker_context.h) for a single thread
// that is not throttled.
class BoehmWorker {
 public:
  explicit BoehmWorker(uint64_t total_bytes) : total_bytes_(total_bytes) {}

  size_t index() const { return 0; }
  void BeginMeasuredWork(BoehmRuntime& runtime) {
    // This makes the address of `runtime` escape, so the compiler keeps its root slots in memory.
    GC_reachable_here(&runtime);
    GC_gcollect();
    GC_set_on_collection_event(OnCollectionEvent);
    tools::ResetPeakRss();
    start_cpu_ns_ = tools::GetProcessCpuNs();
    start_wall_ns_ = os::GetMonotonicNs();
  }
  void RecordAllocation(uint64_t bytes) { allocated_bytes_ += bytes; }
  bool IsDone() const { return allocated_bytes_ >= total_bytes_; }
  void EndMeasuredWork(std::span<const BoehmRuntime::Ref> roots) const {
    const auto to_milliseconds = [](uint64_t nanoseconds) {
      return static_cast<double>(nanoseconds) / 1e6;
    };
    const double wall_ms = to_milliseconds(os::GetMonotonicNs() - start_wall_ns_);
    const double cpu_ms = to_milliseconds(tools::GetProcessCpuNs() - start_cpu_ns_);
    for (const BoehmRuntime::Ref root : roots) GC_reachable_here(root);
    fmt::print(R"({{"wall_ms": {}, "cpu_ms": {}, "pause_max_ms": {}, "peak_rss_bytes": {}, )"
               R"("allocated_bytes": {}}})"
               "\n",
               wall_ms, cpu_ms, to_milliseconds(max_pause_ns), tools::GetPeakRssBytes(),
               allocated_bytes_);
  }

 private:
  uint64_t total_bytes_;
  uint64_t allocated_bytes_ = 0;
  uint64_t start_wall_ns_ = 0;
  uint64_t start_cpu_ns_ = 0;
};

void StartCollector(uint64_t heap_bytes) {
  // With interior pointers disabled, libgc does not pad each object by a byte.
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_start_mark_threads();
  GC_expand_hp(heap_bytes - std::min<uint64_t>(heap_bytes, GC_get_heap_size()));
  GC_set_max_heap_size(GC_get_heap_size());
  GC_set_max_retries(2);
}

void RunPeer(std::span<char*> arguments) {
  if (arguments.size() != 4) {
    throw UsageError(
        fmt::format("expected the 4 arguments WORKLOAD SCALE LENGTH_BYTES HEAP_BYTES, got {}",
                    arguments.size()));
  }
  const std::string name = arguments[0];
  const double scale = std::stod(arguments[1]);
  BoehmWorker worker(ParseByteSize(arguments[2]));
  StartCollector(ParseByteSize(arguments[3]));
  BoehmRuntime runtime;
  if (name == "gcbench") return GcBench(scale).Run(runtime, worker);
  if (name == "binary-trees") return BinaryTrees(scale).Run(runtime, worker);
  if (name == "splay") return Splay(scale).Run(runtime, worker);
  throw UsageError(
      fmt::format("unknown WORKLOAD '{}'; choose gcbench, binary-trees or splay", name));
}

}  // namespace
}  // namespace lifeline::workloads

int main(int argc, char** argv) {
  try {
    lifeline::workloads::RunPeer(std::span(argv, argc).subspan(1));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "boehm_peer: %s\n", error.what());
    return 1;
  }
}

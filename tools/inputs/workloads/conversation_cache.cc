// The workloads interleaved and phase-change, which insert conversations into a cache of fixed
// capacity.

#include <algorithm>
#include <utility>

#include "tools/inputs/workloads/conversation_builder.h"
#include "tools/inputs/workloads/workload.h"

namespace lifeline::workloads {
namespace {

constexpr uint32_t kInterleavedConversations = 32;

class ConversationCache {
 public:
  // The cache builds 32 conversations at a time, interleaved, and evicts at random, so adjacent
  // objects die at different times. With `starts_as_fifo`, it spends the first half of the run
  // building one conversation at a time and evicting the oldest, so adjacent objects die together.
  ConversationCache(double scale, bool starts_as_fifo)
      : capacity_(kInterleavedConversations * std::max(1U, static_cast<uint32_t>(44 * scale))),
        starts_as_fifo_(starts_as_fifo) {}

  uint64_t ComputePeakLiveBytes() const {
    return (capacity_ + kInterleavedConversations) * kConversationBytes +
           ArrayBytes(sizeof(Ref), capacity_);
  }

  template <typename Runtime>
  void Run(Runtime& runtime, tools::WorkerContext& worker) const {
    const std::span<Ref> cache = runtime.AllocateFrame(1);
    const std::span<Ref> slots = runtime.AllocateFrame(kInterleavedConversations);
    ConversationBuilder builder(runtime, 1);
    Random random(worker.index() + 1);
    uint32_t added_count = 0;
    const auto add_conversations = [&](bool interleave, bool evict_at_random) {
      const std::span<Ref> in_progress = slots.first(interleave ? kInterleavedConversations : 1);
      builder.BuildInterleaved(in_progress, random,
                               [&](uint64_t bytes) { worker.RecordAllocation(bytes); });
      for (Ref& conversation : in_progress) {
        const uint32_t index =
            evict_at_random ? random.NextBelow(capacity_) : added_count++ % capacity_;
        runtime.StoreElement(cache[0], index, std::exchange(conversation, Ref::kNull));
      }
    };

    cache[0] = runtime.template NewArray<Ref>(capacity_);
    while (added_count < capacity_) add_conversations(!starts_as_fifo_, false);
    worker.BeginMeasuredWork(runtime.mutator());
    while (starts_as_fifo_ && !worker.IsHalfDone()) add_conversations(false, false);
    while (!worker.IsDone()) add_conversations(true, true);
    worker.EndMeasuredWork(cache);
  }

 private:
  uint32_t capacity_;
  bool starts_as_fifo_;
};

}  // namespace

std::unique_ptr<tools::Input> MakeInterleaved(double scale) {
  return MakeOpenEndedWorkload(ConversationCache(scale, /*starts_as_fifo=*/false));
}

std::unique_ptr<tools::Input> MakePhaseChange(double scale) {
  return MakeOpenEndedWorkload(ConversationCache(scale, /*starts_as_fifo=*/true));
}

}  // namespace lifeline::workloads

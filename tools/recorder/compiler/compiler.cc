#include "tools/recorder/compiler/compiler.h"

#include <utility>

namespace lifeline::recorder {
namespace {

// While the starting heap is built in address order, any number of objects are not yet referenced
// by another. If that phase used every slot, a replay would have that many roots to scan in every
// collection.
constexpr uint32_t kStartingHeapSlotLimit = 2048;

}  // namespace

Compiler::Compiler(std::vector<trace::Class> classes, trace::Writer& writer)
    : writer_(writer),
      header_{.classes = std::move(classes)},
      layouts_(trace::ComputeLayouts(header_.classes)),
      planner_(layouts_),
      slots_(layouts_, writer) {}

void Compiler::AddEpoch(const Epoch& epoch) {
  const std::span<Instruction> instructions = planner_.PlanEpoch(epoch);
  slots_.Emit(instructions, planner_.roots(), started_ ? trace::kMaxSlots : kStartingHeapSlotLimit);
  writer_.AddMark(epoch.live_bytes);
  if (!std::exchange(started_, true)) header_.starting_bytes = slots_.allocated_bytes();
}

trace::Header Compiler::Finish() {
  header_.allocated_bytes = slots_.allocated_bytes() - header_.starting_bytes;
  header_.slot_count = slots_.slot_count();
  return writer_.Finish(header_);
}

}  // namespace lifeline::recorder

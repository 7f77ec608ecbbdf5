#include "tools/recorder/compiler/slot_allocator.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace lifeline::recorder {
namespace {

using trace::Op;

// A freed slot is usually reused at once, which overwrites it without an extra event. The others
// are cleared after this much allocation, so they never retain garbage for long.
constexpr uint64_t kBytesBetweenClears = 32 << 10;
// An instruction may reload two objects, and a spill may first need several new chunks.
constexpr uint32_t kSpareSlots = 8;

// Each spill chunk is twice as long as the one before.
constexpr uint32_t kFirstChunkLength = 2048;
constexpr uint32_t GetChunkStart(uint32_t chunk) { return kFirstChunkLength * ((1U << chunk) - 1); }

constexpr uint64_t GetBitMask(uint32_t index) { return uint64_t{1} << (index % 64); }

}  // namespace

SlotAllocator::SlotAllocator(std::span<const trace::TypeLayout> layouts, trace::Writer& writer)
    : layouts_(layouts), writer_(writer), locations_(kFirstProgramId) {
  free_slots_.fill(~uint64_t{0});
  free_words_.fill(~uint64_t{0});
  free_slots_[0] &= ~GetBitMask(trace::kNullSlot);
}

void SlotAllocator::Emit(std::span<Instruction> instructions, std::span<const ObjectId> roots,
                         uint32_t slot_limit) {
  FindLastUses(instructions, roots);
  for (const ObjectId object : previous_roots_) {
    if (!is_live_[object]) ReleaseObject(object);
  }
  ClearStaleSlots();
  for (const Instruction& instruction : instructions) {
    if (slots_in_use_ + kSpareSlots >= slot_limit) SpillOlderHalf();
    Emit(instruction);
  }
  previous_roots_.assign(roots.begin(), roots.end());
  if (roots.size() < slot_limit / 2) {
    for (const ObjectId root : roots) UseObject(root);
  }
  DropEmptySpillChunks();
  ClearStaleSlots();
}

// Sets the last-use flags by a backward liveness pass. Afterwards is_live_ contains the objects
// that are live on entry.
void SlotAllocator::FindLastUses(std::span<Instruction> instructions,
                                 std::span<const ObjectId> roots) {
  size_t objects = locations_.size();
  for (const Instruction& instruction : instructions) {
    objects = std::max<size_t>(objects, instruction.a + 1);
  }
  locations_.resize(objects);
  is_live_.assign(objects, false);
  is_live_[0] = true;
  for (const ObjectId root : roots) is_live_[root] = true;
  for (Instruction& instruction : std::views::reverse(instructions)) {
    instruction.last_use_of_a = !is_live_[instruction.a];
    is_live_[instruction.a] = !instruction.DefinesA();
    if (instruction.IsAllocation()) continue;
    instruction.last_use_of_b = !is_live_[instruction.b];
    is_live_[instruction.b] = true;
  }
}

void SlotAllocator::Emit(const Instruction& instruction) {
  ++current_time_;
  if (instruction.IsAllocation()) {
    EmitAllocation(instruction);
  } else {
    const uint16_t b = UseObject(instruction.b);
    const uint16_t value = instruction.DefinesA() ? 0 : UseObject(instruction.a);
    if (instruction.last_use_of_b) ReleaseObject(instruction.b);
    const uint16_t a = instruction.DefinesA() ? DefineObject(instruction.a) : value;
    writer_.AddEvent({instruction.op, a, b, instruction.operand});
  }
  if (instruction.last_use_of_a) ReleaseObject(instruction.a);
}

void SlotAllocator::EmitAllocation(const Instruction& instruction) {
  const auto klass = static_cast<uint16_t>(instruction.b);
  allocated_bytes_ +=
      layouts_[klass].ComputeSize(instruction.operand, instruction.op == Op::kNewWideString);
  if (allocated_bytes_ - cleared_at_bytes_ > kBytesBetweenClears) ClearStaleSlots();
  writer_.AddEvent({instruction.op, DefineObject(instruction.a), klass, instruction.operand});
}

uint16_t SlotAllocator::UseObject(ObjectId object) {
  if (const uint32_t location = locations_[object]; location >= kSpillBase) {
    writer_.AddEvent(MakeSpillEvent(Op::kLoadElement, DefineObject(object), location - kSpillBase));
    writer_.AddEvent(MakeSpillEvent(Op::kStoreElement, trace::kNullSlot, location - kSpillBase));
    free_spill_indices_.push_back(location - kSpillBase);
  }
  slots_[locations_[object]].last_use = current_time_;
  return locations_[object];
}

uint16_t SlotAllocator::DefineObject(ObjectId object) {
  uint32_t group = 0;
  while (free_words_[group] == 0) ++group;
  const uint32_t word = group * 64 + std::countr_zero(free_words_[group]);
  const uint32_t slot = word * 64 + std::countr_zero(free_slots_[word]);
  free_slots_[word] &= ~GetBitMask(slot);
  if (free_slots_[word] == 0) free_words_[group] &= ~GetBitMask(word);
  if (slot == slots_.size()) slots_.emplace_back();
  slots_[slot].object = object;
  slots_[slot].last_use = current_time_;
  ++slots_in_use_;
  return locations_[object] = slot;
}

void SlotAllocator::ReleaseObject(ObjectId object) {
  const uint32_t location = std::exchange(locations_[object], 0);
  if (location >= kSpillBase) {
    writer_.AddEvent(MakeSpillEvent(Op::kStoreElement, trace::kNullSlot, location - kSpillBase));
    free_spill_indices_.push_back(location - kSpillBase);
  } else if (location != 0) {
    free_slots_[location / 64] |= GetBitMask(location);
    free_words_[location / 64 / 64] |= GetBitMask(location / 64);
    slots_[location].object = 0;
    --slots_in_use_;
    if (!std::exchange(slots_[location].stale, true)) stale_slots_.push_back(location);
  }
}

void SlotAllocator::ClearStaleSlots() {
  for (const uint16_t slot : stale_slots_) {
    slots_[slot].stale = false;
    if (slots_[slot].object == 0) writer_.AddEvent({Op::kClear, slot, 0, 0});
  }
  stale_slots_.clear();
  cleared_at_bytes_ = allocated_bytes_;
}

void SlotAllocator::SpillOlderHalf() {
  std::vector<uint16_t> victims;
  for (size_t slot = 1; slot < slots_.size(); ++slot) {
    if (slots_[slot].object >= kFirstProgramId) victims.push_back(slot);
  }
  std::ranges::stable_sort(victims, {}, [&](uint16_t slot) { return slots_[slot].last_use; });
  victims.resize(victims.size() / 2);
  for (const uint16_t slot : victims) {
    if (free_spill_indices_.empty()) {
      const uint32_t chunk = spill_chunks_++;
      EmitAllocation(
          {kFirstSpillChunk + chunk, kTableClass, kFirstChunkLength << chunk, Op::kNewArray});
      for (uint32_t end = GetChunkStart(chunk + 1); end > GetChunkStart(chunk); --end) {
        free_spill_indices_.push_back(end - 1);
      }
    }
    const uint32_t index = free_spill_indices_.back();
    free_spill_indices_.pop_back();
    writer_.AddEvent(MakeSpillEvent(Op::kStoreElement, slot, index));
    const ObjectId object = slots_[slot].object;
    ReleaseObject(object);
    locations_[object] = kSpillBase + index;
  }
}

trace::Event SlotAllocator::MakeSpillEvent(Op op, uint16_t slot, uint32_t index) const {
  const uint32_t chunk = std::bit_width(index / kFirstChunkLength + 1) - 1;
  return {op, slot, static_cast<uint16_t>(locations_[kFirstSpillChunk + chunk]),
          index - GetChunkStart(chunk)};
}

void SlotAllocator::DropEmptySpillChunks() {
  if (free_spill_indices_.size() != GetChunkStart(spill_chunks_)) return;
  while (spill_chunks_ > 0) ReleaseObject(kFirstSpillChunk + --spill_chunks_);
  free_spill_indices_.clear();
}

}  // namespace lifeline::recorder

#pragma once

#include <array>
#include <span>
#include <vector>

#include "tools/formats/trace/writer.h"
#include "tools/recorder/compiler/instruction.h"

namespace lifeline::recorder {

// A linear-scan register allocator for slots. It assigns each object the lowest free slot from its
// definition to its last use, and writes the events. When slots run out, the least recently used
// are spilled into arrays in the replay's heap.
class SlotAllocator {
 public:
  SlotAllocator(std::span<const trace::TypeLayout> layouts, trace::Writer& writer);

  // Writes the events for `instructions`, after which exactly `roots` remain in slots or spilled.
  // Only slots below `slot_limit` are used; the limit must not decrease between calls.
  void Emit(std::span<Instruction> instructions, std::span<const ObjectId> roots,
            uint32_t slot_limit);

  uint32_t slot_count() const { return slots_.size(); }
  uint64_t allocated_bytes() const { return allocated_bytes_; }

 private:
  // A location is 0 for none, a slot number, or kSpillBase plus a spill index.
  static constexpr uint32_t kSpillBase = trace::kMaxSlots;

  struct Slot {
    ObjectId object = 0;
    // The slot is in stale_slots_: it may be free but still contain a reference.
    bool stale = false;
    uint64_t last_use = 0;
  };

  void FindLastUses(std::span<Instruction> instructions, std::span<const ObjectId> roots);
  void Emit(const Instruction& instruction);
  void EmitAllocation(const Instruction& instruction);
  uint16_t UseObject(ObjectId object);
  uint16_t DefineObject(ObjectId object);
  void ReleaseObject(ObjectId object);
  void ClearStaleSlots();
  void SpillOlderHalf();
  trace::Event MakeSpillEvent(trace::Op op, uint16_t slot, uint32_t index) const;
  void DropEmptySpillChunks();

  std::span<const trace::TypeLayout> layouts_;
  trace::Writer& writer_;
  std::vector<uint32_t> locations_;       // Indexed by object id.
  std::vector<bool> is_live_;             // Indexed by object id.
  std::vector<ObjectId> previous_roots_;  // The roots of the previous epoch.
  std::vector<Slot> slots_{1};
  // A two-level bitmap: one bit per free slot, and one bit per nonzero word of the first level.
  std::array<uint64_t, trace::kMaxSlots / 64> free_slots_{};
  std::array<uint64_t, trace::kMaxSlots / 64 / 64> free_words_{};
  uint32_t slots_in_use_ = 1;
  std::vector<uint16_t> stale_slots_;
  std::vector<uint32_t> free_spill_indices_;
  uint32_t spill_chunks_ = 0;
  uint64_t current_time_ = 0;
  uint64_t allocated_bytes_ = 0;
  uint64_t cleared_at_bytes_ = 0;
};

}  // namespace lifeline::recorder

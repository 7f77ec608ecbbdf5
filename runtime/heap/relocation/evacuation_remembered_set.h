#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/relocation/forwarding_table.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// Finds the references to evacuees that mutators store between the remark pause and the flip. The
// plan lists only those that existed at the end of marking. Most of the work is done in concurrent
// refinement passes, so that the flip pause does not grow with the time that planning takes.
class EvacuationRememberedSet {
 public:
  EvacuationRememberedSet(HeapSpaces& spaces, Host& host, const ForwardingTable& forwarding)
      : spaces_(spaces), host_(host), forwarding_(forwarding) {}

  // While this is true, every store must dirty its card, even one to a new object. Mutators read
  // it.
  bool is_active() const { return is_active_; }

  // Both append the slots that refer to evacuees to `stale_slots`. Call them in this order.
  void RefineConcurrently(std::vector<Offset>& stale_slots);
  void FinishInPause(std::vector<Offset>& stale_slots);
  // Call it after FinishInPause or instead of it. It dirties the cards that refinement has aged
  // again, since the next marking needs them.
  void Reset();

 private:
  std::vector<Extent> TakeUnscannedBlackExtents();
  // Scans the objects on `cards` and all objects in `black`. Returns the bytes of those ranges.
  uint64_t FindStaleSlots(std::span<const Extent> cards, std::span<const Extent> black,
                          std::vector<Offset>& stale_slots);
  void AddBlackChunks(std::span<const Extent> black);
  std::span<const Extent> FindBlackChunks(Extent cards) const;

  HeapSpaces& spaces_;
  Host& host_;
  const ForwardingTable& forwarding_;
  std::atomic<bool> is_active_ = false;
  std::vector<Extent> aged_cards_;
  // The black memory that has been scanned, in ascending order, split at object boundaries into
  // chunks of about one card. Black objects have no mark bits, so this is their crossing map.
  std::vector<Extent> black_chunks_;
  // If a TLAB grew just before a handshake, its last object may extend into memory that the next
  // pass receives. These are the parts of such objects that lie there, which that pass must skip.
  std::vector<Extent> scanned_object_tails_;
};

}  // namespace lifeline

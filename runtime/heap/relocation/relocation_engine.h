#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/relocation/concurrent_compactor.h"
#include "runtime/heap/relocation/forwarding_table.h"
#include "runtime/heap/relocation/page_builder.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/os/fault_handler.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// The steps and the state that sliding and evacuation share. Their relocators call its functions in
// the order in which they are declared. After the flip pause mutators see only new addresses, and
// each page that is not ready is missing, so that an access to it faults.
class RelocationEngine {
 public:
  explicit RelocationEngine(const CollectorContext& context);

  // Before the flip. See SlidingPlan::old_end and EvacuationPlan::runs_in_pause.
  void BeginRelocation(std::vector<Move> moves, Offset old_end, bool runs_in_pause);

  // In the flip pause. Returns false if an object is pinned; then only Reset may follow.
  bool TryBeginFlip();
  // The destinations of `moves` lie after those of the earlier moves.
  void AppendMoves(std::span<const Move> moves);
  // Updates the roots and the references in the non-moving space.
  void UpdateRoots();
  void AddKeptPage(const DestinationPage& page) { destinations_.push_back(page); }
  // Makes an access to a missing page fault. If the kernel refuses, or if a page of `destinations`
  // is present, it falls back to relocating in the pause and returns false.
  bool TryRegisterDestinations(std::span<const Extent> destinations);
  // Opens concurrent delivery, or else delivers every page now. See ConcurrentCompactor::Job.
  void BeginDelivery(const std::byte* source_base, FrameSupplier& frames);

  // After the flip pause. It returns when every destination page is mapped.
  void FinishDelivery();
  // Gives the survivors below `old_end` mark bits at their new addresses, and clears the old bits.
  void MoveMarkBits();
  void Reset();

  // Between relocations.
  void Trim();

  // Whether pages will be delivered after the flip pause. A failed system call can revoke that.
  bool is_concurrent() const { return is_concurrent_; }
  void FallBackToPause() { is_concurrent_ = false; }

  // A second range of addresses, which holds a page's contents while it is missing from the heap.
  // The page at heap offset `x` goes to `shadow().data() + x`.
  os::Bytes shadow() const { return shadow_.bytes(); }
  const ForwardingTable& forwarding() const { return forwarding_; }
  const PageBuilder& builder() const { return builder_; }
  std::span<const Move> moves() const { return moves_; }
  std::span<const DestinationPage> destinations() const { return destinations_; }

 private:
  os::Bytes GetMovingSpaceBytes() const {
    return spaces_.reservation.GetBytes(spaces_.moving.range());
  }
  void IndexMoves(size_t first_move);
  ForwardingFunction GetForwardingFunction() const;

  const CollectorContext context_;
  HeapSpaces& spaces_;
  os::Mapping shadow_;
  ForwardingTable forwarding_;
  PageBuilder builder_;
  ConcurrentCompactor compactor_;

  // The state of the relocation in progress.
  std::vector<Move> moves_;
  Offset old_end_ = 0;
  std::vector<DestinationPage> destinations_;
  bool uses_shadow_ = false;
  bool is_concurrent_ = false;
  std::optional<os::ForkGuard> fork_guard_;
};

}  // namespace lifeline

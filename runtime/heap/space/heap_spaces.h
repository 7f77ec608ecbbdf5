#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lifeline/listener.h"
#include "lifeline/options.h"
#include "runtime/heap/accounting/card_table.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/space/immune_space.h"
#include "runtime/heap/space/large_object_space.h"
#include "runtime/heap/space/non_moving_space.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/heap/space/space.h"
#include "runtime/os/page_mover.h"

namespace lifeline {

// A heap's memory: its address range, the side tables that cover that range, and the four spaces.
class HeapSpaces {
 public:
  HeapSpaces(const Options& options, os::PageMover& mover);

  // Clears the marks of every space but the immune one.
  void ClearMarks();
  // Ages the cards of the moving and the non-moving space, and appends their ranges to `aged`.
  // Large objects hold no references, and the immune space keeps its own list.
  void AgeCards(std::vector<Extent>& aged);
  // Sweeps the large object space and the non-moving space, and adds the live bytes of both and of
  // the immune space to `record`.
  void SweepImmovableSpaces(CollectionRecord& record);

  std::byte* base() const { return reservation.base(); }
  uint32_t page_bytes() const { return reservation.page_bytes(); }
  // Whether dead memory is overwritten, so that the verifier detects stale references to it.
  bool poisons_dead_memory() const { return poisons_dead_memory_; }

 private:
  const bool poisons_dead_memory_;
  const AddressLayout address_layout_;
  const HeapMapping mapping_;

 public:
  const HeapReservation reservation;
  MarkBitmap marks;
  CardTable cards;
  PagePool pool;
  Space moving;
  NonMovingSpace non_moving;
  LargeObjectSpace large;
  ImmuneSpace immune;
};

}  // namespace lifeline

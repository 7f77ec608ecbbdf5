

#include "runtime/heap/space/heap_spaces.h"

#include "runtime/heap/options/option_values.h"

namespace lifeline {

HeapSpaces::HeapSpaces(const Options& options, os::PageMover& mover)
    : poisons_dead_memory_(options.verify),
      address_layout_(ComputeAddressLayout(options.heap_limit)),
      mapping_(address_layout_),
      reservation(address_layout_, mapping_.base()),
      marks(reservation.size(), reservation.page_bytes()),
      cards(reservation.size()),
      pool(reservation, mover, options.heap_limit),
      moving(reservation.moving(), reservation, pool, marks),
      non_moving(reservation, pool, marks),
      large(reservation, pool, marks, NormalizeWord(options.large_object_space)),
      immune(reservation, marks, cards) {}

void HeapSpaces::ClearMarks() {
  marks.Clear(moving.used_range());
  marks.Clear(non_moving.space().used_range());
  large.ClearMarks();
}

void HeapSpaces::AgeCards(std::vector<Extent>& aged) {
  cards.AgeCards(moving.used_range(), aged);
  cards.AgeCards(non_moving.space().used_range(), aged);
}

void HeapSpaces::SweepImmovableSpaces(CollectionRecord& record) {
  record.live_bytes += immune.live_bytes();
  large.Sweep(record);
  non_moving.Sweep(record, poisons_dead_memory_);
}

}  // namespace lifeline

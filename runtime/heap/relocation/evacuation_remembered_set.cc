

#include "runtime/heap/relocation/evacuation_remembered_set.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "lifeline/byte_size.h"
#include "runtime/heap/accounting/card_table.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/check.h"
#include "runtime/os/sync_point.h"

namespace lifeline {
namespace {

constexpr int kMaxRefinementPasses = 4;
// After a pass that scans less than this, about as little is left to the pause.
constexpr uint64_t kConvergedRefinementBytes = 256 * kKiB;

}  // namespace

void EvacuationRememberedSet::RefineConcurrently(std::vector<Offset>& stale_slots) {
  DCHECK(!is_active_ && !host_.IsInPause());
  is_active_ = true;
  for (int pass = 0; pass < kMaxRefinementPasses; ++pass) {
    os::HitSyncPoint("remembered set: next pass");
    const std::vector<Extent> black = TakeUnscannedBlackExtents();
    std::vector<Extent> cards;
    spaces_.cards.AgeCards(spaces_.moving.used_range(), cards);
    aged_cards_.insert(aged_cards_.end(), cards.begin(), cards.end());
    os::HitSyncPoint("remembered set: cards aged");
    // The handshake makes the stores on `cards` visible, and ends allocation in `black`.
    host_.RunHandshake([](Thread& thread) {
      thread.RetireTlab();
      thread.state().new_bit = 0;
    });
    const uint64_t scanned_bytes = FindStaleSlots(cards, black, stale_slots);
    AddBlackChunks(black);
    if (scanned_bytes < kConvergedRefinementBytes) break;
  }
}

void EvacuationRememberedSet::FinishInPause(std::vector<Offset>& stale_slots) {
  DCHECK(is_active_ && host_.IsInPause());
  std::vector<Extent> cards;
  spaces_.cards.FindDirtyCards(spaces_.moving.used_range(), cards);
  FindStaleSlots(cards, TakeUnscannedBlackExtents(), stale_slots);
}

std::vector<Extent> EvacuationRememberedSet::TakeUnscannedBlackExtents() {
  return SubtractExtents(spaces_.moving.TakeBlackExtents(),
                         std::exchange(scanned_object_tails_, {}));
}

uint64_t EvacuationRememberedSet::FindStaleSlots(std::span<const Extent> cards,
                                                 std::span<const Extent> black,
                                                 std::vector<Offset>& stale_slots) {
  const std::byte* const base = spaces_.base();
  const auto add_if_stale = [&](Offset slot) {
    const Offset target = LoadWord(base, slot);
    if (forwarding_.Forward(target) != target) stale_slots.push_back(slot);
  };
  ForEachMarkedSlot(base, spaces_.marks, cards, [&](Offset holder, Offset slot) {
    add_if_stale(slot);
    // An evacuee may refer to a black object, and its dirty card does not move with it.
    const Offset new_holder = forwarding_.Forward(holder);
    if (new_holder != holder) spaces_.cards.MarkDirty(new_holder + (slot - holder));
  });
  for (const Extent run : cards) {
    const auto rescan_object = [&](Offset object, uint32_t /*bytes*/) {
      if (object < run.end) ForEachSlotOnCards(base, object, run, add_if_stale);
    };
    for (const Extent chunk : FindBlackChunks(run)) ForEachNewObject(base, chunk, rescan_object);
  }
  ForEachNewSlot(base, black, add_if_stale);
  return SumBytes(cards) + SumBytes(black);
}

std::span<const Extent> EvacuationRememberedSet::FindBlackChunks(Extent cards) const {
  return {std::ranges::upper_bound(black_chunks_, cards.begin, {}, &Extent::end),
          std::ranges::lower_bound(black_chunks_, cards.end, {}, &Extent::begin)};
}

void EvacuationRememberedSet::AddBlackChunks(std::span<const Extent> black) {
  const size_t sorted_count = black_chunks_.size();
  for (const Extent extent : black) {
    black_chunks_.push_back(extent);
    const auto split_chunk = [&](Offset object, uint32_t /*bytes*/) {
      if (object - black_chunks_.back().begin < CardTable::kCardBytes) return;
      black_chunks_.back().end = object;
      black_chunks_.push_back({object, extent.end});
    };
    const Offset end = ForEachNewObject(spaces_.base(), extent, split_chunk);
    black_chunks_.back().end = end;
    if (end != extent.end) scanned_object_tails_.push_back({extent.end, end});
  }
  std::ranges::inplace_merge(black_chunks_, black_chunks_.begin() + sorted_count, {},
                             &Extent::begin);
}

void EvacuationRememberedSet::Reset() {
  for (const Extent run : aged_cards_) {
    for (Offset card = run.begin; card < run.end; card += CardTable::kCardBytes) {
      spaces_.cards.MarkDirty(card);
    }
  }
  aged_cards_ = std::vector<Extent>();
  black_chunks_ = std::vector<Extent>();
  scanned_object_tails_.clear();
  is_active_ = false;
}

}  // namespace lifeline

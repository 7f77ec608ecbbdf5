#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/relocation/concurrent_compactor.h"
#include "runtime/heap/relocation/evacuation_remembered_set.h"
#include "runtime/heap/relocation/page_builder.h"
#include "runtime/heap/relocation/relocation_engine.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/relocation/relocator.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/os/page_mover.h"

namespace lifeline {

// Carries out an EvacuationPlan. The evacuees' pages stay mapped and serve as the source. The
// destination pages are moved to the shadow range before the flip, are built there, and are moved
// back. The references that kept objects hold to evacuees are updated in the flip pause, except on
// the pages that the plan chooses to update concurrently.
class EvacuatingRelocator final : public Relocator, private FrameSupplier {
 public:
  EvacuatingRelocator(HeapSpaces& spaces, Host& host, os::PageMover& mover,
                      RelocationEngine& engine)
      : spaces_(spaces),
        mover_(mover),
        engine_(engine),
        remembered_set_(spaces, host, engine.forwarding()) {}

  void Prepare(EvacuationPlan plan);
  bool TryFlip() override;
  uint64_t FinishRelocation() override;
  void AbandonRelocation() override;

  // While this is true, every store must dirty its card. Mutators read it.
  bool needs_every_card() const { return remembered_set_.is_active(); }

 private:
  std::vector<Extent> GetDestinationRuns() const;
  // Returns the pages that the kernel did not move.
  std::vector<Offset> MoveToShadow(std::span<const Extent> runs);
  void MoveDestinationsToShadow();
  void UpdateStaleSlots();
  void MoveKeptPagesToShadow();
  void RestoreKeptPages();
  void Reset();

  std::byte* TakeFrame(const DestinationPage& destination) override {
    return &engine_.shadow()[destination.page];
  }

  HeapSpaces& spaces_;
  os::PageMover& mover_;
  RelocationEngine& engine_;
  EvacuationRememberedSet remembered_set_;
  // The plan in progress. Its moves have been handed to the engine.
  EvacuationPlan plan_;
};

}  // namespace lifeline

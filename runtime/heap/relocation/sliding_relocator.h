#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/heap/base/extent.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/relocation/concurrent_compactor.h"
#include "runtime/heap/relocation/page_builder.h"
#include "runtime/heap/relocation/relocation_engine.h"
#include "runtime/heap/relocation/relocation_plan.h"
#include "runtime/heap/relocation/relocator.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// Extends `used` to the end of its last page table, but not beyond `limit`. mremap moves a whole
// page table at once, and a partial one entry by entry.
Extent ExtendToPageTableEnd(Extent used, uint32_t page_bytes, Offset limit);

// Carries out a SlidingPlan, as ART's concurrent mark-compact collector does. The flip moves the
// whole space to the shadow range with one mremap, and every destination page is then produced from
// there. Source pages that are no longer needed serve as frames, so that nothing is faulted in.
class SlidingRelocator final : public Relocator, private FrameSupplier {
 public:
  SlidingRelocator(HeapSpaces& spaces, Host& host, RelocationEngine& engine)
      : spaces_(spaces), host_(host), engine_(engine) {}

  void Prepare(SlidingPlan plan);
  bool TryFlip() override;
  uint64_t FinishRelocation() override;
  void AbandonRelocation() override { engine_.Reset(); }

 private:
  void AppendBlackObjects();
  void MoveSpaceToShadow();

  void SortDestinations(std::span<const DestinationPage*> destinations) override;
  void OnSourcesConsumed(Offset sources_end) override;
  std::byte* TakeFrame(const DestinationPage& destination) override;

  HeapSpaces& spaces_;
  Host& host_;
  RelocationEngine& engine_;
  uint64_t black_bytes_ = 0;
  // The resident shadow pages that no destination needs any more, as heap offsets.
  Extent consumed_;
};

}  // namespace lifeline

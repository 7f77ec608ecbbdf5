#pragma once

#include "lifeline/fast_path.h"
#include "runtime/heap/collector/semi_space/scavenger.h"
#include "runtime/heap/core/collector.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/core/cycle.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// ART's semi-space collector. It copies every live object to free pages in a single pause.
class SemiSpace : public Collector {
 public:
  explicit SemiSpace(const CollectorContext& context)
      : spaces_(context.spaces), scavenger_(context) {}

  Barrier barrier() const override { return Barrier::kCard; }
  bool recycles_pages() const override { return true; }
  void Collect(Cycle& cycle) override;
  void Trim() override { scavenger_.Trim(); }

 private:
  HeapSpaces& spaces_;
  Scavenger scavenger_;
};

}  // namespace lifeline

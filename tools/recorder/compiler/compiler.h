#pragma once

#include <vector>

#include "tools/recorder/compiler/load_planner.h"
#include "tools/recorder/compiler/slot_allocator.h"

namespace lifeline::recorder {

// Compiles the raw log into a trace one epoch at a time, so that its memory use depends on the
// program's live size and not on the length of the recording.
class Compiler {
 public:
  Compiler(std::vector<trace::Class> classes, trace::Writer& writer);

  void AddEpoch(const Epoch& epoch);
  // Writes the header and commits the trace file.
  trace::Header Finish();

 private:
  trace::Writer& writer_;
  trace::Header header_;
  std::vector<trace::TypeLayout> layouts_;
  LoadPlanner planner_;
  SlotAllocator slots_;
  bool started_ = false;
};

}  // namespace lifeline::recorder

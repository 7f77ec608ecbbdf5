#pragma once

#include <cstdint>

#include "tools/formats/trace/event.h"
#include "tools/recorder/raw_log.h"

namespace lifeline::recorder {

// A trace event before slot allocation: `a` and `b` are object ids. An allocation or a load defines
// `a`, whose live range extends to its last use before its next definition.
struct Instruction {
  bool IsAllocation() const { return op <= trace::Op::kNewWideString; }
  bool DefinesA() const { return op <= trace::Op::kLoadElement; }

  ObjectId a = 0;
  ObjectId b = 0;  // For an allocation, the class index.
  uint32_t operand = 0;
  trace::Op op = trace::Op::kClear;
  bool last_use_of_a = false;
  bool last_use_of_b = false;
};

// Ids of the compiler's own arrays: a two-level table of the loaded classes, and the chunks that
// hold spilled slots.
inline constexpr ObjectId kClassTable = 1;
inline constexpr uint32_t kClassChunks = 256;
inline constexpr ObjectId kFirstClassChunk = kClassTable + 1;
inline constexpr ObjectId kFirstSpillChunk = kFirstClassChunk + kClassChunks;
inline constexpr uint32_t kSpillChunks = 32;
static_assert(kFirstSpillChunk + kSpillChunks <= kFirstProgramId);

}  // namespace lifeline::recorder

#pragma once

// Traversals of the object graph that is reachable from a set of root slots. Each one suspends the
// other mutator threads while it runs.

#include <cstdint>
#include <span>

#include "lifeline/mutator.h"
#include "tools/harness/locality_model.h"

namespace lifeline::tools {

uint64_t CountReachableBytes(MutatorBase& mutator, std::span<const Ref> roots);

struct GraphDigest {
  // A hash of each object's class name and primitive contents, and of the target of each reference.
  // It does not depend on addresses or lock words.
  uint64_t checksum = 0;
  uint64_t reachable_bytes = 0;
  LocalityStats locality;
};

GraphDigest ComputeGraphDigest(MutatorBase& mutator, std::span<const Ref> roots);

// Returns `checksum` extended with `value`. The result depends on the order of the values.
uint64_t ExtendChecksum(uint64_t checksum, uint64_t value);

}  // namespace lifeline::tools

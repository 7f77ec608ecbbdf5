#pragma once

#include <cstdint>

#include "lifeline/listener.h"

namespace lifeline {

// How much a collection must do, in ascending order.
enum class CollectionKind : uint8_t {
  kAuto,            // The collector chooses between a young and a full collection.
  kFull,            // It traces the whole heap.
  kFullCompacting,  // It also compacts as far as it can: for explicit and last-resort collections.
};

struct CollectionRequest {
  Cause cause = Cause::kBackground;
  CollectionKind kind = CollectionKind::kAuto;
};

}  // namespace lifeline

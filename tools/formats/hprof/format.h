#pragma once

#include <cstdint>

#include "runtime/diagnostics/hprof_format.h"

namespace lifeline::tools::hprof {

using lifeline::hprof::FieldTypeOf;
using lifeline::hprof::Item;
using lifeline::hprof::kMagic;
using lifeline::hprof::NameOf;
using lifeline::hprof::Record;
using lifeline::hprof::Type;

// The reader's limits. Each is far above what a real heap needs.
inline constexpr uint32_t kMaxObjects = 1'000'000'000;
inline constexpr uint32_t kMaxReferences = 4'000'000'000;
inline constexpr uint32_t kMaxClasses = 4'000'000;
inline constexpr uint32_t kMaxStrings = 100'000'000;
inline constexpr uint32_t kMaxHeaps = 256;
inline constexpr uint32_t kMaxClassDepth = 256;
inline constexpr uint32_t kMaxInstanceBytes = 1 << 20;
inline constexpr uint32_t kMaxNameBytes = 1024;  // Longer names are truncated.

}  // namespace lifeline::tools::hprof

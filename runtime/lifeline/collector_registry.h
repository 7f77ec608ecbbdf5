#pragma once

#include <string_view>

#include "runtime/heap/core/collector.h"

namespace lifeline {

// Returns the factory of the collector that Options::collector names. Throws UsageError for an
// unknown `name`.
CollectorFactory FindCollectorFactory(std::string_view name);

}  // namespace lifeline

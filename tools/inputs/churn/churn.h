#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "tools/harness/input.h"
#include "tools/inputs/churn/churn_plan.h"

namespace lifeline::tools {

// A heap dump records no lifetimes, so a churn model supplies them. Under every model, one in eight
// of the parts that are built replaces the original, and the others die immediately.
struct ChurnModel {
  std::string_view name;
  bool oldest_first;  // If false, the part to replace is chosen at random.
  // The number of parts under construction at once. Each allocates one object in turn.
  uint32_t interleaved_parts;
};

// These range from lifetimes that follow allocation order to lifetimes that differ between adjacent
// objects.
inline constexpr std::array kChurnModels = {
    ChurnModel{"ordered", true, 1},
    ChurnModel{"random", false, 1},
    ChurnModel{"interleaved", false, 32},
};

// When all models run, the report's top-level keys and the diagnostics come from this one.
inline constexpr const ChurnModel& kPrimaryChurnModel = kChurnModels[1];

// Throws UsageError if no model has that name.
const ChurnModel& FindChurnModel(std::string_view name);

// Returns an input that builds the dump's heap and then keeps replacing its parts. Throws Error if
// `plan` has no parts. `plan` must outlive the input.
std::unique_ptr<Input> MakeChurnInput(const ChurnPlan& plan, const ChurnModel& model);

}  // namespace lifeline::tools

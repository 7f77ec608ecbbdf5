#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/stress/model.h"

namespace lifeline::stress {

inline void PrintTo(const CollectorMoverPair& pair, std::ostream* out) {
  *out << pair.collector << " with " << pair.mover;
}

inline std::string FormatTestName(const testing::TestParamInfo<CollectorMoverPair>& info) {
  std::string name = info.param.collector + "_" + info.param.mover;
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace lifeline::stress

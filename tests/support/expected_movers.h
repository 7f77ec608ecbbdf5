#pragma once

// The page movers that the tests require of this machine.
//
// A test that asks the library which movers work cannot notice a probe that has regressed: it only
// skips. The environment variable LIFELINE_EXPECTED_MOVER therefore states the best mover that the
// machine must have. Only when it is unset, as on a kernel that nobody has described, do the tests
// fall back on the library's probe.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lifeline/heap.h"

namespace lifeline::test {

// From worst to best. A machine that has one mover has all those before it.
inline constexpr std::array<std::string_view, 4> kAllMovers = {"stw", "copy", "move", "vectored"};

// Returns the value of LIFELINE_EXPECTED_MOVER, or nullopt if it is unset or empty. A value that is
// not a mover ends the process with status 2, because test parameters are generated outside any
// test, where nothing would catch an exception.
inline std::optional<std::string> ReadStatedMover() {
  const char* const value = std::getenv("LIFELINE_EXPECTED_MOVER");
  if (value == nullptr || *value == '\0') return std::nullopt;
  if (std::ranges::find(kAllMovers, value) != kAllMovers.end()) return value;
  std::fprintf(stderr,
               "LIFELINE_EXPECTED_MOVER: '%s' is not a mover; use stw, copy, move or vectored\n",
               value);
  std::exit(2);
}

// Returns the best mover that this machine must have.
inline const std::string& GetBestExpectedMover() {
  static const std::string mover = [] {
    if (const std::optional<std::string> stated = ReadStatedMover()) return *stated;
    const MoverChoice probed = ProbeMover();
    std::fprintf(stderr,
                 "LIFELINE_EXPECTED_MOVER is unset, so the tests trust the probe: '%s' (%s)\n",
                 probed.name.c_str(), probed.reason.c_str());
    return probed.name;
  }();
  return mover;
}

// Returns every mover that this machine must have, from worst to best.
inline std::vector<std::string> GetExpectedMovers() {
  return {kAllMovers.begin(), std::ranges::find(kAllMovers, GetBestExpectedMover()) + 1};
}

inline bool IsMoverExpected(std::string_view mover) {
  return std::ranges::count(GetExpectedMovers(), mover) != 0;
}

}  // namespace lifeline::test

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "lifeline/heap.h"
#include "tests/support/expected_movers.h"

namespace lifeline::test {
namespace {

TEST(MoverProbe, FindsTheMoverThatTheEnvironmentStates) {
  const std::optional<std::string> stated = ReadStatedMover();
  if (!stated) GTEST_SKIP() << "set LIFELINE_EXPECTED_MOVER to the best mover of this machine";
  const MoverChoice probed = ProbeMover();
  EXPECT_EQ(probed.name, *stated) << probed.reason;
  EXPECT_EQ(Heap(Options{}).mover().name, *stated);
}

}  // namespace
}  // namespace lifeline::test

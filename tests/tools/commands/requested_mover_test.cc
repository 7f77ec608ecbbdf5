// `--mover` is the documented way to run under a seccomp filter that forbids a better mover.

#include <gtest/gtest.h>

#include "tests/support/command.h"
#include "tests/support/expected_movers.h"
#include "tests/support/process.h"
#include "tests/support/seccomp.h"

namespace lifeline::test {
namespace {

TEST(MoverOption, KeepsEveryCommandFromTheCallsOfOtherMovers) {
  for (const std::string& mover : GetExpectedMovers()) {
    const int status = RunInChild([&] {
      ASSERT_TRUE(KillOnCallsOfOtherMovers(mover));
      for (const char* command : {"run", "compare"}) {
        const CommandResult result = RunCommand({kLifeline, command, "interleaved", "--scale",
                                                 "0.02", "--length", "2M", "--mover", mover});
        EXPECT_EQ(result.status, 0) << command << ": " << result.err;
      }
    });
    EXPECT_EQ(status, 0) << mover;
  }
}

}  // namespace
}  // namespace lifeline::test

#include <gtest/gtest.h>

#include "lifeline/heap.h"
#include "tests/support/command.h"

namespace lifeline::test {
namespace {

Options ParseOptions(std::initializer_list<std::string_view> arguments) {
  Options options;
  for (const std::string_view argument : arguments) options.Set(argument);
  return options;
}

void ExpectUsageError(std::string_view argument, std::string_view expected_substring) {
  try {
    const Heap heap(ParseOptions({argument}));
    ADD_FAILURE() << argument << " was accepted";
  } catch (const UsageError& error) {
    EXPECT_TRUE(std::string(error.what()).contains(expected_substring)) << error.what();
  }
}

TEST(ArtOptions, FlagsAndPropertiesSetTheSameOptions) {
  for (const Options& options :
       {ParseOptions({"-Xmx512m", "-Xms8M", "-XX:HeapGrowthLimit=192m", "-XX:HeapMinFree=512k",
                      "-XX:HeapMaxFree=16m", "-XX:HeapTargetUtilization=0.75",
                      "-XX:ForegroundHeapGrowthMultiplier=1.5"}),
        ParseOptions({"dalvik.vm.heapsize=512m\r\n", " dalvik.vm.heapstartsize = 8 MB",
                      "-Ddalvik.vm.heapgrowthlimit=192m", "dalvik.vm.heapminfree=512k",
                      "dalvik.vm.heapmaxfree=16m", "dalvik.vm.heaptargetutilization=75%",
                      "dalvik.vm.foreground-heap-growth-multiplier=1.5"}),
        ParseOptions({"heap-limit=512M", "--start-size=8M", "growth-limit = 192M", "min-free=512K",
                      "max-free=16M", "target-utilization=0.75", "foreground-growth=1.5"})}) {
    EXPECT_EQ(options.heap_limit, 512 * kMiB);
    EXPECT_EQ(options.start_size, 8 * kMiB);
    EXPECT_EQ(options.growth_limit, 192 * kMiB);
    EXPECT_EQ(options.min_free, 512 * kKiB);
    EXPECT_EQ(options.max_free, 16 * kMiB);
    EXPECT_EQ(options.target_utilization, 0.75);
    EXPECT_EQ(options.foreground_growth, 1.5);
  }
}

TEST(ArtOptions, SwitchesAcceptAPlusOrMinusPrefix) {
  EXPECT_TRUE(ParseOptions({"-XX:+DisableExplicitGC"}).disable_explicit_gc);
  EXPECT_FALSE(
      ParseOptions({"--disable-explicit-gc", "-XX:-DisableExplicitGC"}).disable_explicit_gc);
  EXPECT_TRUE(ParseOptions({"-XX:EnableTimeBasedGcTrigger=true"}).time_based_gc);
  EXPECT_FALSE(ParseOptions({"--no-adaptive-sizing"}).adaptive_sizing);
}

TEST(ArtOptions, XgcAcceptsAList) {
  EXPECT_EQ(ParseOptions({"-Xgc:CMC"}).collector, "cmc");
  EXPECT_EQ(ParseOptions({"-Xgc:CC,generational_cc"}).collector, "cc-gen");
  EXPECT_EQ(ParseOptions({"-Xgc:cmc-gen", "-Xgc:nogenerational_gc"}).collector, "cmc");
  EXPECT_EQ(ParseOptions({"-Xgc:concurrent"}).collector, "cms");
  EXPECT_TRUE(ParseOptions({"-Xgc:SS,postverify"}).verify);
}

TEST(ArtOptions, ErrorsNameTheCauseAndTheRemedy) {
  ExpectUsageError("-XX:HeapGrowthLimt=64m", "did you mean '-XX:HeapGrowthLimit='");
  ExpectUsageError("dalvik.vm.heapsiez=64m", "did you mean 'dalvik.vm.heapsize'");
  ExpectUsageError("-XX:HeapMinFree", "needs a value");
  ExpectUsageError("heap-limit", "needs a value");
  ExpectUsageError("dalvik.vm.heapsize=256", "give a size from 256KB");
  ExpectUsageError("-Xmx", "is not a size");
  ExpectUsageError("-Xgc:CMX", "no collector 'cmx'");
  ExpectUsageError("-Xgc:generational_gc",
                   "collector 'lifeline' takes no generational option; name CC or CMC");
  ExpectUsageError("-XX:LargeObjectSpace=maps", "did you mean 'map'");
  ExpectUsageError("-XX:HeapGrowthLimit=1g", "to the heap limit");
  ExpectUsageError(
      "marking-threads=65",
      "marking-threads: '65' is outside the accepted range; give an integer from 1 to 64");
  ExpectUsageError("verify=maybe", "verify: 'maybe' is not a Boolean value; give true or false");
}

CommandResult RunBinaryTrees(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {kLifeline, "run", "--scale", "0.05", "--length", "4M", "--json"});
  arguments.emplace_back("binary-trees");
  return RunCommand(arguments);
}

TEST(ArtOptions, CommandAcceptsArtFlags) {
  const CommandResult result =
      RunBinaryTrees({"-Xgc:CMC", "-Xmx64m", "-Xms1m", "-XX:HeapMaxFree=256k",
                      "-Ddalvik.vm.heapgrowthlimit=32m", "--deterministic"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_TRUE(result.out.contains(R"("collector":"cmc")"));
  EXPECT_TRUE(result.out.contains(R"("heap_limit_bytes":33554432)"));
  // Only the sizing options can have triggered a collection.
  EXPECT_FALSE(result.out.contains(R"("gc_count":0)"));
}

TEST(ArtOptions, CommandRejectsFlagsThatHaveNoEffect) {
  EXPECT_EQ(RunBinaryTrees({"-Xmx64m", "--heap", "2x"}).status, 2);
  EXPECT_EQ(RunBinaryTrees({"-Xms1m", "--heap", "2x"}).status, 2);
  EXPECT_EQ(RunCommand({kLifeline, "compare", "splay", "-Xgc:CMC"}).status, 2);
}

}  // namespace
}  // namespace lifeline::test

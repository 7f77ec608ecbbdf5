#include "runtime/heap/space/page_demand.h"

#include <gtest/gtest.h>

namespace lifeline {
namespace {

TEST(PageDemand, ComputesTheOverflowRatioPerEpochWithoutDroppedHoles) {
  PageDemand demand;
  demand.RecordHoleAllocation(400);
  demand.RecordDroppedHoles(100);
  demand.RecordOverflowAllocation(100);
  demand.BeginEpoch();
  EXPECT_EQ(demand.overflow_allocation_ratio(), 0.25);
  demand.BeginEpoch();
  EXPECT_EQ(demand.overflow_allocation_ratio(), 0);
}

TEST(PageDemand, LimitsAllocatableBytesByTheReserveAndByThePageFraction) {
  PageDemand demand;
  demand.SetPrediction(0.25, 40);
  EXPECT_EQ(demand.GetAllocatableBytes(200, 100), 260);
  EXPECT_EQ(demand.GetAllocatableBytes(1000, 100), 400);
  EXPECT_EQ(demand.GetAllocatableBytes(50, 30), 50);
}

TEST(PageDemand, WithholdsTheReserveUpToAThirtySecondOfTheLimit) {
  PageDemand demand;
  demand.SetPrediction(0.25, 40);
  EXPECT_FALSE(demand.IsReserveReached(3159, 3200));
  EXPECT_TRUE(demand.IsReserveReached(3160, 3200));
  demand.SetPrediction(0.25, 1000);
  EXPECT_FALSE(demand.IsReserveReached(3099, 3200));
  EXPECT_TRUE(demand.IsReserveReached(3100, 3200));
}

TEST(PageDemand, ResetsThePredictionInEachEpoch) {
  PageDemand demand;
  demand.SetPrediction(0.25, 40);
  EXPECT_TRUE(demand.HasReserve());
  demand.BeginEpoch();
  EXPECT_FALSE(demand.HasReserve());
  EXPECT_EQ(demand.GetAllocatableBytes(1000, 100), 200);
}

}  // namespace
}  // namespace lifeline

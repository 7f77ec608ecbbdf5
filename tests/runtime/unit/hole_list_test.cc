#include "runtime/heap/space/hole_list.h"

#include <gtest/gtest.h>

#include <vector>

namespace lifeline {
namespace {

class HoleListTest : public testing::Test {
 protected:
  using Extents = std::vector<Extent>;

  static constexpr Extent kFirst16 = {1000, 1016};
  static constexpr Extent kSecond64 = {2000, 2064};
  static constexpr Extent kThird32 = {3000, 3032};
  static constexpr Extent kFourth128 = {4000, 4128};

  HoleListTest() { list_.AddHoles(Extents{kFirst16, kSecond64, kThird32, kFourth128}); }

  static Extents ToVector(std::span<const Extent> holes) { return {holes.begin(), holes.end()}; }

  HoleList list_;
};

TEST_F(HoleListTest, AllocatesInListOrderUntilTheRequestIsCovered) {
  const HoleList::Batch batch = list_.AllocateBatch(17);
  EXPECT_EQ(ToVector(batch.holes), (Extents{kFirst16, kSecond64}));
  EXPECT_EQ(batch.bytes, 80);
  EXPECT_EQ(list_.available_bytes(), 160);
  EXPECT_EQ(list_.AllocateBatch(1000).bytes, 160);
  EXPECT_TRUE(list_.AllocateBatch(1000).holes.empty());
}

TEST_F(HoleListTest, NextFitLeavesSmallerHolesAvailable) {
  EXPECT_EQ(ToVector(list_.AllocateNextFit(100).holes), Extents{kFourth128});
  EXPECT_EQ(list_.available_bytes(), 112);
  // The search resumes at the end of the list, and must wrap around.
  EXPECT_EQ(ToVector(list_.AllocateNextFit(64).holes), Extents{kSecond64});
  EXPECT_EQ(ToVector(list_.AllocateBatch(1000).holes), (Extents{kThird32, kFirst16}));
}

TEST_F(HoleListTest, NextFitSucceedsAfterAFailureOnceALargeHoleIsAdded) {
  EXPECT_TRUE(list_.AllocateNextFit(256).holes.empty());
  list_.AddHoles(Extents{{5000, 5256}});
  EXPECT_EQ(list_.AllocateNextFit(256).bytes, 256);
}

TEST_F(HoleListTest, ReportsEachBlackHoleOnce) {
  list_.AllocateBatch(1);
  EXPECT_EQ(ToVector(list_.TakeBlackHoles()), Extents{kFirst16});
  list_.AllocateNextFit(128);
  EXPECT_EQ(ToVector(list_.TakeBlackHoles()), Extents{kFourth128});
  EXPECT_TRUE(list_.TakeBlackHoles().empty());
}

TEST_F(HoleListTest, CarriesTheRequestedBytesIntoTheNextEpoch) {
  list_.AllocateBatch(1);
  EXPECT_EQ(ToVector(list_.BeginEpoch(65)), (Extents{kSecond64, kThird32}));
  EXPECT_EQ(list_.available_bytes(), 96);
  EXPECT_TRUE(list_.TakeBlackHoles().empty());
  EXPECT_TRUE(list_.BeginEpoch(0).empty());
}

TEST_F(HoleListTest, BoundsTheNumberOfCarriedHoles) {
  Extents holes;
  for (Offset begin = 8192; holes.size() < 10000; begin += 32) holes.push_back({begin, begin + 16});
  list_.AddHoles(holes);
  EXPECT_EQ(list_.BeginEpoch(UINT64_MAX).size(), 8192);
}

TEST_F(HoleListTest, WithdrawalDropsAvailableHolesAndKeepsBlackOnes) {
  list_.AllocateBatch(1);
  list_.WithdrawAvailableHoles();
  EXPECT_EQ(list_.available_bytes(), 0);
  EXPECT_TRUE(list_.AllocateBatch(1).holes.empty());
  EXPECT_EQ(ToVector(list_.TakeBlackHoles()), Extents{kFirst16});
}

using HoleListDeathTest = HoleListTest;

TEST_F(HoleListDeathTest, RejectsASecondWithdrawalInOneEpoch) {
  list_.WithdrawAvailableHoles();
  list_.BeginEpoch(0);
  list_.WithdrawAvailableHoles();
  EXPECT_DEATH(list_.WithdrawAvailableHoles(), "withdrawn_in_epoch_");
}

}  // namespace
}  // namespace lifeline

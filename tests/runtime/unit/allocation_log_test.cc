#include "runtime/heap/space/allocation_log.h"

#include <gtest/gtest.h>

#include <vector>

namespace lifeline {
namespace {

class AllocationLogTest : public testing::Test {
 protected:
  using Extents = std::vector<Extent>;

  // The page size is 0x1000.
  AllocationLog log_{0x1000};
};

TEST_F(AllocationLogTest, IgnoresPagesBeforeTheFirstEpoch) {
  log_.RecordPages({0x1000, 0x2000});
  EXPECT_TRUE(log_.TakeBlackPages().empty());
  EXPECT_TRUE(log_.GetWrittenPages().empty());
}

TEST_F(AllocationLogTest, ReportsEachBlackPageOnceAndKeepsItWritten) {
  log_.BeginEpoch();
  log_.RecordPages({0x5000, 0x6000});
  log_.RecordPages({0x6000, 0x8000});
  EXPECT_EQ(log_.TakeBlackPages(), (Extents{{0x5000, 0x8000}}));
  log_.RecordPages({0x1000, 0x2000});
  EXPECT_EQ(log_.TakeBlackPages(), (Extents{{0x1000, 0x2000}}));
  EXPECT_EQ(log_.GetWrittenPages(), (Extents{{0x1000, 0x2000}, {0x5000, 0x8000}}));
}

TEST_F(AllocationLogTest, RecordsExactlyThePagesOfUnsortedHolesAsWritten) {
  log_.BeginEpoch();
  log_.RecordHoles(Extents{{0x5f00, 0x5f80}, {0x6010, 0x6020}, {0x8000, 0x8010}, {0x1ff0, 0x2000}});
  EXPECT_EQ(log_.GetWrittenPages(),
            (Extents{{0x1000, 0x2000}, {0x5000, 0x7000}, {0x8000, 0x9000}}));
  EXPECT_TRUE(log_.TakeBlackPages().empty());
}

TEST_F(AllocationLogTest, WrittenPagesAreYoungForOneEpoch) {
  log_.BeginEpoch();
  log_.RecordPages({0x5000, 0x6000});
  log_.ReplaceWrittenPages({0x1000, 0x3000});
  log_.BeginEpoch();
  ASSERT_EQ(log_.young_extents().size(), 1);
  EXPECT_EQ(log_.young_extents().front(), (Extent{0x1000, 0x3000}));
  EXPECT_TRUE(log_.TakeBlackPages().empty());
  log_.BeginEpoch();
  EXPECT_TRUE(log_.young_extents().empty());
}

}  // namespace
}  // namespace lifeline

#include "runtime/heap/relocation/sliding_relocator.h"

#include <gtest/gtest.h>

#include "lifeline/byte_size.h"

namespace lifeline::test {
namespace {

TEST(SlidingRelocator, RemapsUpToTheEndOfAPageTableAtEachPageSize) {
  const Extent used = {8 * kMiB, 33 * kMiB};
  EXPECT_EQ(ExtendToPageTableEnd(used, 4 * kKiB, kGiB), (Extent{8 * kMiB, 34 * kMiB}));
  EXPECT_EQ(ExtendToPageTableEnd(used, 16 * kKiB, kGiB), (Extent{8 * kMiB, 64 * kMiB}));
  EXPECT_EQ(ExtendToPageTableEnd(used, 64 * kKiB, kGiB), (Extent{8 * kMiB, 512 * kMiB}));
}

TEST(SlidingRelocator, RemapsNothingBeyondTheMovingSpace) {
  EXPECT_EQ(ExtendToPageTableEnd({8 * kMiB, 33 * kMiB}, 16 * kKiB, 40 * kMiB).end, 40 * kMiB);
  // The page table ends at 4 GiB, which does not fit in an Offset.
  EXPECT_EQ(ExtendToPageTableEnd({8 * kMiB, 3700 * kMiB}, 64 * kKiB, 3800 * kMiB).end, 3800 * kMiB);
}

}  // namespace
}  // namespace lifeline::test

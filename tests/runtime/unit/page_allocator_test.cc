#include "runtime/heap/space/page_allocator.h"

#include <gtest/gtest.h>

#include "lifeline/byte_size.h"

namespace lifeline {
namespace {

class PageAllocatorTest : public testing::Test {
 protected:
  using enum PagePool::Budget;

  static constexpr uint32_t kLimitPageCount = 16;

  // Returns the pages [begin_index, end_index) of the moving space.
  Extent GetPages(uint32_t begin_index, uint32_t end_index) const {
    const Offset base = reservation_.moving().begin;
    return {base + begin_index * page_bytes_, base + end_index * page_bytes_};
  }
  Extent AllocatePages(uint32_t page_count, PagePool::Budget budget = kLimit) {
    return allocator_.AllocateRun(page_count * page_bytes_, page_count * page_bytes_, budget).pages;
  }
  void FreePages(Extent pages) { pool_.FreePages({&pages, 1}); }

  AddressLayout layout_ = ComputeAddressLayout(4 * kMiB);
  os::Mapping mapping_{layout_.large.end, "the test"};
  HeapReservation reservation_{layout_, mapping_.data()};
  uint32_t page_bytes_ = reservation_.page_bytes();
  os::PageMover mover_{os::MoverKind::kStw};
  PagePool pool_{reservation_, mover_, uint64_t{kLimitPageCount} * page_bytes_};
  PageAllocator allocator_{reservation_.moving(), pool_};
};

TEST_F(PageAllocatorTest, AllocatesTheLowestRunAndKeepsTheHighWaterMark) {
  EXPECT_EQ(AllocatePages(2), GetPages(0, 2));
  EXPECT_EQ(AllocatePages(3), GetPages(2, 5));
  FreePages(GetPages(0, 5));
  EXPECT_EQ(AllocatePages(1), GetPages(0, 1));
  EXPECT_EQ(allocator_.used_range(), GetPages(0, 5));
}

TEST_F(PageAllocatorTest, ExceedsTheLimitOnlyFromTheCopyReserve) {
  EXPECT_EQ(AllocatePages(kLimitPageCount), GetPages(0, kLimitPageCount));
  EXPECT_TRUE(AllocatePages(1).empty());
  EXPECT_EQ(AllocatePages(1, kReserve), GetPages(kLimitPageCount, kLimitPageCount + 1));
}

TEST_F(PageAllocatorTest, AllocatesExactPagesOnlyIfAllAreFree) {
  EXPECT_EQ(allocator_.AllocateRunAt(GetPages(4, 6), kLimit).pages, GetPages(4, 6));
  EXPECT_TRUE(allocator_.AllocateRunAt(GetPages(3, 5), kLimit).pages.empty());
  EXPECT_EQ(allocator_.used_range(), GetPages(0, 6));
}

TEST_F(PageAllocatorTest, RestrictsTheSearchUntilTheCompaction) {
  allocator_.SetSearchBegin(GetPages(0, 8).end);
  EXPECT_EQ(AllocatePages(4), GetPages(8, 12));
  allocator_.ResetAfterCompaction(GetPages(0, 2).end);
  EXPECT_EQ(allocator_.used_range(), GetPages(0, 2));
  EXPECT_EQ(pool_.used_bytes(), 2 * page_bytes_);
  EXPECT_EQ(AllocatePages(1), GetPages(2, 3));
}

TEST_F(PageAllocatorTest, NeverAllocatesBelowARaisedBegin) {
  allocator_.RaiseBegin(GetPages(0, 3).end);
  EXPECT_EQ(allocator_.used_range(), GetPages(3, 3));
  EXPECT_EQ(AllocatePages(1), GetPages(3, 4));
}

using PageAllocatorDeathTest = PageAllocatorTest;

TEST_F(PageAllocatorDeathTest, RejectsFreeingAPageThatIsNotUsed) {
  AllocatePages(1);
  EXPECT_DEATH(FreePages(GetPages(0, 2)), "used_pages_");
}

}  // namespace
}  // namespace lifeline

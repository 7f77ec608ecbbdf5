#include "lifeline/class_layout.h"

#include <gtest/gtest.h>

namespace lifeline {
namespace {

using enum FieldType;
using Offsets = std::vector<uint32_t>;

TEST(ClassLayout, LeavesAGapBeforeALong) {
  const FieldLayout layout = LayOutFields(std::vector{kReference, kLong});
  EXPECT_EQ(layout.offsets, (Offsets{8, 16}));
  EXPECT_EQ(layout.end, 24U);
}

TEST(ClassLayout, FillsTheGapWithLaterSmallFields) {
  const FieldLayout layout = LayOutFields(std::vector{kReference, kInt, kLong});
  EXPECT_EQ(layout.offsets, (Offsets{8, 12, 16}));
  EXPECT_EQ(layout.end, 24U);
  EXPECT_EQ(LayOutFields(std::vector{kBoolean, kChar, kLong, kReference}).offsets,
            (Offsets{14, 12, 16, 8}));
}

TEST(ClassLayout, StartsSubclassFieldsAtTheUnalignedEndOfTheSuperclass) {
  EXPECT_EQ(LayOutFields(std::vector{kReference, kByte, kShort}, 9).offsets, (Offsets{12, 9, 10}));
}

TEST(ClassLayout, SizesArraysAndStringsAsArtDoes) {
  EXPECT_EQ(ArrayBytes(4, 1), 16U);
  EXPECT_EQ(ArrayBytes(8, 1), 24U);
  EXPECT_EQ(StringBytes(8, true), 24U);
  EXPECT_EQ(StringBytes(8, false), 32U);
}

}  // namespace
}  // namespace lifeline

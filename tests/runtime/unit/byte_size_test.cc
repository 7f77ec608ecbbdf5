#include "lifeline/byte_size.h"

#include <gtest/gtest.h>

#include "lifeline/error.h"

namespace lifeline {
namespace {

TEST(ByteSize, ParsesEveryUnitSpelling) {
  for (const char* text : {"80m", "80M", "80MB", "80 MiB", " 80 mb\r\n", "81920k", "83886080"}) {
    EXPECT_EQ(ParseByteSize(text), 80 * kMiB) << text;
  }
  EXPECT_EQ(ParseByteSize("1.5G"), 1536 * kMiB);
}

TEST(ByteSize, RejectsMalformedSizes) {
  for (const char* text : {"", "M", "-1M", "1,5G", "80X", "1.5", "nan", "inf", "99999999999T"}) {
    EXPECT_THROW(ParseByteSize(text), UsageError) << text;
  }
}

TEST(ByteSize, FormatsAsArtDoes) {
  EXPECT_EQ(FormatByteSize(10239), "10239B");
  EXPECT_EQ(FormatByteSize(9 * kMiB), "9216KB");
  EXPECT_EQ(FormatByteSize(80 * kMiB), "80MB");
}

}  // namespace
}  // namespace lifeline

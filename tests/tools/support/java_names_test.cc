#include "tools/support/java_names.h"

#include <gtest/gtest.h>

namespace lifeline::tools {
namespace {

TEST(JavaNamesTest, ConvertsInternalNamesAndArrayDescriptors) {
  EXPECT_EQ(ConvertToSourceName("java/util/HashMap$Node"), "java.util.HashMap$Node");
  EXPECT_EQ(ConvertToSourceName("[[Ljava/lang/Object;"), "java.lang.Object[][]");
  EXPECT_EQ(ConvertToSourceName("[Z"), "boolean[]");
  EXPECT_EQ(ConvertToSourceName("[[J"), "long[][]");
}

TEST(JavaNamesTest, KeepsSourceNamesAndToleratesMalformedOnes) {
  EXPECT_EQ(ConvertToSourceName("java.lang.String[]"), "java.lang.String[]");
  EXPECT_EQ(ConvertToSourceName("I"), "I");
  EXPECT_EQ(ConvertToSourceName(""), "");
  EXPECT_EQ(ConvertToSourceName("[["), "[][]");
  EXPECT_EQ(ConvertToSourceName("[L"), "L[]");
}

}  // namespace
}  // namespace lifeline::tools

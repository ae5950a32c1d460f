#include "support/hash.h"

#include <gtest/gtest.h>

namespace convrig {
namespace {

// Stores hold these values, so they may never change.
TEST(Hash, IsXxh3) {
  EXPECT_EQ(hash_of(""), 0x2D06800538D394C2U);
  EXPECT_EQ(hash_of("abc"), 0x78AF5F94892F3950U);
  EXPECT_EQ(file_hash("/dev/null"), "2d06800538d394c2");
}

}  // namespace
}  // namespace convrig

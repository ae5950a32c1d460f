#include "models/samples/meta_file.h"

#include <gmock/gmock.h>

#include <cmath>

namespace convrig::models {
namespace {

using testing::HasSubstr;

std::string meta_refusal(const std::string& text) {
  try {
    parse_meta_file(text, "meta.py");
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return "accepted";
}

constexpr std::string_view kMetaText = R"(# Made by hand.
import torch

class First(object):
    """Two
    lines."""
    name = (
        "a_long_"  # joined
        'name'
    )
    shape = (2, None)
    dtype = "torch.half"
    device = "cuda:0"
    mean = -1.5e-3
    std = float("-inf")
    min_val = None
    data = [
        [1_000, -9223372036854775808],
    ]

class Second:
	name = "b"
	shape = []
)";

TEST(MetaFile, ReadsLiteralsInEverySpelling) {
  const std::vector<TensorMeta> metas = parse_meta_file(kMetaText, "meta.py");
  ASSERT_EQ(metas.size(), 2U);
  const TensorMeta& first = metas[0];
  EXPECT_EQ(first.name, "a_long_name");
  EXPECT_EQ(first.shape, (Shape{2, 1}));
  EXPECT_EQ(first.element, ScalarType::f16);
  EXPECT_EQ(first.mean.real_or(0), -1.5e-3);
  EXPECT_EQ(first.std.real_or(0), -INFINITY);
  EXPECT_EQ(first.min_val.real_or(7), std::nullopt);
  EXPECT_EQ(first.max_val.real_or(7), 7);
  EXPECT_EQ(first.data->at(0).integer, 1000);
  EXPECT_EQ(first.data->at(1).integer, INT64_MIN);
  EXPECT_EQ(metas[1].place, "meta.py:21");
}

TEST(MetaFile, RefusesCodeAndNamesItsLine) {
  const std::string start = "class A:\n    name = 'a'\n";
  EXPECT_THAT(meta_refusal(start + "    mean = 1 + 2\n"), HasSubstr("meta.py:3: cannot read '+ 2'"));
  EXPECT_THAT(meta_refusal(start + "    data = open('x')\n"), HasSubstr("meta.py:3: cannot read"));
  EXPECT_THAT(meta_refusal(start + "    shape = [-1]\n"), HasSubstr("negative"));
  EXPECT_THAT(meta_refusal(start + "    shape = [4294967296, 4294967296]\n"), HasSubstr("too large"));
  EXPECT_THAT(meta_refusal(start + "    dtype = 'torch.qint8'\n"), HasSubstr("cannot be generated"));
  EXPECT_THAT(meta_refusal(start + "    data = " + std::string(99, '[')), HasSubstr("too deeply"));
  EXPECT_THAT(meta_refusal("weight_meta = {}\n"), HasSubstr("meta.py:1: expected a class"));
  EXPECT_THAT(meta_refusal("class A:\n    pass\n"), HasSubstr("has no name"));
}

TEST(MetaFile, AnyCutIsReadOrRefusedWithAPlace) {
  for (size_t size = 0; size < kMetaText.size(); ++size) {
    EXPECT_THAT(meta_refusal(std::string(kMetaText.substr(0, size))),
                testing::ContainsRegex("^(accepted|meta.py:[0-9])"));
  }
}

TEST(Tensor, EverySixteenBitFloatSurvivesARoundTrip) {
  for (const ScalarType element : {ScalarType::f16, ScalarType::bf16}) {
    for (int bits = 0; bits < 1 << 16; ++bits) {
      const std::string bytes{static_cast<char>(bits), static_cast<char>(bits >> 8)};
      double value = 0;
      read_values(element, bytes, 0, {&value, 1});
      std::string again(2, '\0');
      write_values(element, std::span<const double>(&value, 1), again.data());
      ASSERT_TRUE(again == bytes || std::isnan(value)) << bits;
    }
  }
  EXPECT_EQ(rounded_to(ScalarType::f16, 65519.9), 65504);
  EXPECT_EQ(rounded_to(ScalarType::f16, 65520), INFINITY);
  EXPECT_EQ(rounded_to(ScalarType::f16, 1 + 0x1p-11), 1);
  EXPECT_EQ(rounded_to(ScalarType::f16, 1 + 0x3p-11), 1 + 0x1p-9);
}

}  // namespace
}  // namespace convrig::models

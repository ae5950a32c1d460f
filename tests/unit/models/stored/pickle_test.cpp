#include <gmock/gmock.h>

#include <random>

#include "models/stored/outputs.h"

namespace convrig::models {
namespace {

using namespace std::string_literals;

// What paddle.save writes for [tensor, None], where the tensor is uint8 [[1, 2, 3], [4, 5, 6]] in Fortran order.
const std::string kSavedByPaddle =
    "\x80\x04](cbuiltins\ntuple\n\x8c\x01t"
    "cnumpy._core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85"
    "C\x01"
    "b\x87R\x94(K\x01K\x02K\x03\x86"
    "cnumpy\ndtype\n\x8c\x02u1\x89\x88\x87R\x88"
    "C\x06\x01\x04\x02\x05\x03\x06tb\x86\x85RNe."s;

std::string pickle_refusal(const std::string& bytes) {
  try {
    read_outputs(Framework::paddle, bytes);
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return "accepted";
}

TEST(SavedOutputs, ComeOutInCOrder) {
  const Outputs outputs = read_outputs(Framework::paddle, kSavedByPaddle);
  ASSERT_EQ(outputs.size(), 2U);
  EXPECT_EQ(outputs[0].shape, (Shape{2, 3}));
  EXPECT_EQ(outputs[0].bytes, "\1\2\3\4\5\6");
  EXPECT_EQ(outputs[1].python_type, "NoneType");
}

TEST(SavedOutputs, CodeAndEndlessListsAreRefused) {
  EXPECT_THAT(pickle_refusal("\x80\x02"
                             "cbuiltins\neval\n"),
              testing::HasSubstr("asks for 'builtins.eval'"));
  EXPECT_THAT(pickle_refusal("\x80\x04]\x94h\0a."s), testing::HasSubstr("nested without end"));
}

TEST(SavedOutputs, DamageIsRefusedOrLeavesWholeTensors) {
  for (size_t size = 0; size < kSavedByPaddle.size(); ++size)
    EXPECT_NE(pickle_refusal(kSavedByPaddle.substr(0, size)), "accepted");
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged = kSavedByPaddle;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    if (pickle_refusal(damaged) != "accepted") continue;
    for (const Tensor& tensor : read_outputs(Framework::paddle, damaged)) {
      if (tensor.python_type.empty()) {
        ASSERT_EQ(tensor.bytes.size(), element_count(tensor.shape) * size_of(tensor.element));
      }
    }
  }
}

}  // namespace
}  // namespace convrig::models

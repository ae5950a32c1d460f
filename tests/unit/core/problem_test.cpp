#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/lowering.h"
#include "core/problem_record.h"
#include "problems.h"
#include "support/csv_text.h"

namespace convrig {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Axis kStemAxis{.input = 224, .filter = 7, .stride = 2, .pad_begin = 3, .pad_end = 3};

TEST(Problem, CountsTheWorkOfResnetsStem) {
  const Problem stem = square_problem(32, 3, 64, kStemAxis);
  EXPECT_EQ(stem.outputs(), (std::vector<int64_t>{112, 112}));
  EXPECT_EQ(flops(stem), 2.0 * 32 * 64 * 112 * 112 * 3 * 49);
  EXPECT_EQ(bytes(stem), 4.0 * (32 * 3 * 224 * 224 + 64 * 3 * 49 + 32 * 64 * 112 * 112));
  EXPECT_EQ(describe(stem), "fwd f32 nchw n32 3>64 224x224 f7x7 s2 p3");
}

TEST(Problem, RefusesSizesThatWouldOverflow) {
  const Problem huge = square_problem(1 << 30, 1 << 30, 1, kStemAxis);
  EXPECT_THAT([&] { validate(huge); }, ThrowsMessage<Refusal>(HasSubstr("overflow")));
}

RC_GTEST_PROP(Problem, SurvivesItsRecord, ()) {
  const Problem problem = pick_problem();
  RC_ASSERT(problem_from_record(record_from_json(to_json(to_record(problem)))) == problem);
}

RC_GTEST_PROP(Lowering, TheMirrorOfATransposedLayerHasTheSameTensors, ()) {
  const Problem layer = pick_problem();
  RC_PRE(layer.transposed);
  const Problem mirror = without_transposition(layer);
  validate(mirror);
  RC_ASSERT(mirror.outputs() == layer.along(&Axis::input));
  RC_ASSERT(mirror.along(&Axis::input) == layer.outputs());
  RC_ASSERT(flops(mirror) == flops(layer));
  RC_ASSERT(bytes(mirror) == bytes(layer));
}

TEST(Lowering, AnEndPadThatNoWindowReachesIsNoAsymmetry) {
  Axis axis = kStemAxis;
  axis.pad_end = 2;
  EXPECT_EQ(with_symmetric_pad(square_problem(1, 1, 1, axis)), square_problem(1, 1, 1, kStemAxis));
  axis.pad_end = 4;
  EXPECT_EQ(with_symmetric_pad(square_problem(1, 1, 1, axis)), std::nullopt);
}

TEST(Text, StaysTextInJsonCellsAndTerminals) {
  EXPECT_EQ(json_string("a\"\\\n\xFF"), "\"a\\\"\\\\\\u000a\xEF\xBF\xBD\"");
  EXPECT_EQ(csv_cell("=SUM(A1,\"x\")"), "\"'=SUM(A1,\"\"x\"\")\"");
  EXPECT_EQ(without_formula_guard(csv_cell("'-1")), "'-1");
  EXPECT_EQ(printable("\x1B[31m\xC3\xA9"), "\\x1b[31m\xC3\xA9");
}

}  // namespace
}  // namespace convrig

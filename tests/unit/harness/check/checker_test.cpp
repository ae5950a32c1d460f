#include "harness/check/checker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "harness/check/coverage_order.h"
#include "harness/check/host/ops.h"
#include "harness/check/verdict.h"
#include "harness/devices/roofline.h"
#include "problems.h"

namespace convrig::check {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

template <typename Type>
void expect_rounding_to_nearest_even(uint16_t largest_finite) {
  for (uint16_t bits = 0; bits < largest_finite; ++bits) {
    const auto next = static_cast<uint16_t>(bits + 1);
    const float middle = Type::read(bits) / 2 + Type::read(next) / 2;
    ASSERT_EQ(Type::write(Type::read(bits)), bits);
    ASSERT_EQ(Type::write(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(Type::write(middle), bits % 2 == 0 ? bits : next);
    ASSERT_EQ(Type::write(-std::nextafter(middle, HUGE_VALF)), next | 0x8000);
  }
}

TEST(ScalarType, NarrowTypesRoundToNearestEven) {
  expect_rounding_to_nearest_even<F16>(0x7BFF);
  expect_rounding_to_nearest_even<Bf16>(0x7F7F);
  EXPECT_EQ(F16::read(0x7BFF), 65504);
  EXPECT_EQ(F16::read(F16::write(65520)), HUGE_VALF);
  EXPECT_TRUE(std::isnan(F16::read(0xFFFF)));
}

TEST(Pattern, DoesNotRepeatPastThirtyTwoBits) {
  const Pattern pattern{.kind = Pattern::Kind::reals};
  EXPECT_NE(pattern.at(5), pattern.at(5 + (int64_t{1} << 32)));
}

TEST(Excess, IsTheErrorBeyondOneRoundingOverSigma) {
  EXPECT_EQ(excess_of<Bf16>(258, 257, 4, 0), 0);
  EXPECT_EQ(excess_of<Bf16>(260, 257, 4, 0), 1);
  EXPECT_EQ(excess_of<F32>(0, 0, 0, 0), 0);
  EXPECT_EQ(excess_of<F32>(1e-30, 0, 0, 0), HUGE_VAL);
  EXPECT_EQ(excess_of<F32>(NAN, 1, 1, 0), HUGE_VAL);
}

TEST(Excess, OfManyOutputsIsTheLargestOnesWhereverItLies) {
  constexpr size_t kOutputs = 3000;
  std::vector<double> sums(kOutputs, 1);
  std::vector<float> squares(kOutputs, 4);
  for (const size_t worst : {size_t{0}, size_t{255}, size_t{256}, kOutputs - 1}) {
    for (const float value : {1.5001F, 0.4999F, std::nanf("")}) {
      std::vector<float> values(kOutputs, 1.5F);
      values[worst] = value;
      const Expected expected{sums.data(), squares.data(), nullptr, kOutputs};
      const Comparison comparison{values.data(), ScalarType::f32, expected, Rule::excess, 0, 0.25};
      const Tally tally = HostOps().inspect({.comparisons = {comparison}}).tallies[0];
      EXPECT_EQ(tally.excess, excess_of<F32>(value, 1, 4, 0));
      EXPECT_EQ(tally.misses, 1U);
    }
  }
}

TEST(Verdict, FollowsTheLimits) {
  EXPECT_EQ(exact_limit(Dtype::f32, 64), 72 * 0x1p-24);
  EXPECT_EQ(exact_limit(Dtype::bf16, 64), 72 * 0x1p-24);
  EXPECT_EQ(exact_limit(Dtype::tf32, 64), 72 * 0x1p-24 + 4e-3);
  EXPECT_EQ(close_limit(Dtype::f32), 0.015);
  EXPECT_EQ(close_limit(Dtype::f16), 0.06);
  EXPECT_EQ(close_limit(Dtype::bf16), 0.25);
  EXPECT_EQ(exact_limit(Dtype::i8, 64), 0);
  EXPECT_EQ(close_limit(Dtype::i8), 0);
}

RC_GTEST_PROP(CoverageOrder, DealsEachIndexOnce, ()) {
  CoverageOrder order({pick(1, 20), pick(1, 4), pick(1, 12), pick(1, 12)});
  std::vector<int64_t> dealt;
  for (const int64_t count = pick(1, 700); order.dealt() < order.total();) {
    for (const int64_t index : order.take(count)) dealt.push_back(index);
  }
  std::sort(dealt.begin(), dealt.end());
  std::vector<int64_t> all(static_cast<size_t>(order.total()));
  std::iota(all.begin(), all.end(), 0);
  RC_ASSERT(dealt == all);
}

// Can afford only part of a reference, and only the first sparse rounds.
class FrugalOps : public HostOps {
 public:
  Allowance allowance() const override { return {.reference_flops = 20'000, .sparse_seconds = 0, .guard_bytes = 256}; }
};

Result verified(TestBuffers& buffers, const Kernel& kernel, bool exhaustive = false) {
  Result result;
  const Candidate candidates[] = {{&kernel, &result}};
  admit(buffers, candidates);
  verify(buffers, candidates, exhaustive);
  return result;
}

// A 1x1 layer of one channel, y = w x, whose kernel spoils its output with `spoil`.
Result judged_on_a_sample(const std::function<void(float* x, float* y)>& spoil) {
  FrugalOps ops;
  Arena arena(ops);
  TestBuffers buffers(arena, square_problem(1, 1, 1, {.input = 300}), true);
  const Kernel kernel{.launch = [&](const Operands& operands, std::span<void* const>) {
    auto* y = static_cast<float*>(operands[kY].data);
    for (int i = 0; i < 300 * 300; ++i)
      y[i] = load_value(operands[kX].data, ScalarType::f32, i) * load_value(operands[kW].data, ScalarType::f32, 0);
    spoil(static_cast<float*>(operands[kX].data), y);
  }};
  return verified(buffers, kernel);
}

TEST(SampledReference, SaysSoAndStillSeesBordersAndUnwrittenOutputs) {
  const Result good = judged_on_a_sample([](float*, float*) {});
  EXPECT_EQ(good.verdict, Verdict::exact);
  EXPECT_EQ(good.coverage, "values checked in 11% of the outputs, with all borders");
  EXPECT_THAT(judged_on_a_sample([](float*, float* y) { y[45'000] += 1; }).message, HasSubstr("h=150 w=0]"));
  const auto poison_one = [](float*, float* y) { std::memcpy(y + 45'150, y - 1, sizeof *y); };
  EXPECT_THAT(judged_on_a_sample(poison_one).message, StartsWith("unwritten output"));
}

TEST(SampledReference, NoticesAWriteIntoItsListOfOutputs) {
  // The list ends at most a page and two guard zones before x.
  const auto spoil_list = [](float* x, float*) { std::fill_n(x - 2048, 64, 0.0F); };
  EXPECT_THAT(judged_on_a_sample(spoil_list).message, StartsWith("write far outside its buffers"));
}

TEST(Verdict, DescribesTheCallThatWroteNothingAndNotALaterOne) {
  struct QueuedOps : HostOps {
    bool has_queue() const override { return true; }
  } ops;
  Arena arena(ops);
  TestBuffers buffers(arena, square_problem(1, 1, 1, {.input = 4}), true);
  int calls = 0;
  const Kernel kernel{.launch = [&](const Operands& operands, std::span<void* const>) {
    if (++calls > 1) std::fill_n(static_cast<float*>(operands[kY].data), 16, 0.0F);
  }};
  const Result result = verified(buffers, kernel);
  EXPECT_THAT(result.message, testing::AllOf(StartsWith("unwritten output"), HasSubstr("16 of 16 elements")));
}

TEST(Verdict, DoesNotTakeSteadyNoiseInAnOutputWithoutTermsForAFaultOfSomeCalls) {
  HostOps ops;
  Arena arena(ops);
  TestBuffers buffers(arena, square_problem(1, 1, 1, {.input = 1, .pad_end = 1}), true);
  const Kernel kernel{.launch = [](const Operands& operands, std::span<void* const>) {
    auto* y = static_cast<float*>(operands[kY].data);
    std::fill_n(y, 4, 1e-7F);
    y[0] = load_value(operands[kX].data, ScalarType::f32, 0) * load_value(operands[kW].data, ScalarType::f32, 0);
  }};
  const Result result = verified(buffers, kernel);
  EXPECT_EQ(result.verdict, Verdict::wrong);
  EXPECT_THAT(result.message, testing::AllOf(HasSubstr("1e-07, not 0"), testing::Not(HasSubstr("some calls"))));
}

// The gradient of a 1x1 filter of one channel over 40,000 positions, a little imprecise, and without the term
// `dropped`.
Result judged_on_a_long_sum(int dropped, bool exhaustive) {
  FrugalOps ops;
  Arena arena(ops);
  TestBuffers buffers(arena, square_problem(1, 1, 1, {.input = 200}, Direction::bwd_weight), true);
  const Kernel kernel{.launch = [&](const Operands& operands, std::span<void* const>) {
    double sum = 0.25;
    for (int i = 0; i < 40'000; ++i) {
      if (i != dropped)
        sum += load_value(operands[kX].data, ScalarType::f32, i) * load_value(operands[kY].data, ScalarType::f32, i);
    }
    store_value(operands[kW].data, ScalarType::f32, 0, static_cast<float>(sum));
  }};
  return verified(buffers, kernel, exhaustive);
}

TEST(SparseRounds, CoverEndsAndBordersFirstAndSayHowMuch) {
  const Result partly = judged_on_a_long_sum(-1, false);
  EXPECT_EQ(partly.verdict, Verdict::close);
  EXPECT_EQ(partly.coverage, "indexing checked on 5% of each sum's terms, with both ends and all borders");
  EXPECT_EQ(judged_on_a_long_sum(39'990, false).verdict, Verdict::wrong);
  EXPECT_EQ(judged_on_a_long_sum(20'000, false).verdict, Verdict::wrong);
  EXPECT_EQ(judged_on_a_long_sum(-1, true).coverage, "");
  EXPECT_EQ(judged_on_a_long_sum(20'101, true).verdict, Verdict::wrong);
}

TEST(Roofline, TakesTheLongerOfArithmeticAndTheLevelThatHoldsTheData) {
  devices::Roofline roofline{.caches = {{1 << 20, 100}}, .memory_gbps = 10};
  roofline.peak(Dtype::f32) = 1;
  const Problem small = square_problem(1, 1, 1, {.input = 100});
  EXPECT_DOUBLE_EQ(devices::floor_us(small, roofline, false), 80'004 / 100e3);
  EXPECT_DOUBLE_EQ(devices::floor_us(small, roofline, true), 80'004 / 10e3);
  // Of a padded 3x3 filter's 9 x 16 products on 4x4 pixels, 100 have an input.
  const Problem deep = square_problem(64, 512, 512, {.input = 4, .filter = 3, .pad_begin = 1, .pad_end = 1});
  EXPECT_DOUBLE_EQ(devices::floor_us(deep, roofline, false), 2.0 * 64 * 512 * 512 * 100 / 1e6);
  roofline.launch_us = 1.5;
  EXPECT_EQ(devices::floor_us(small, roofline, false), 1.5);
}

}  // namespace
}  // namespace convrig::check

#include "api/tuning/choice.h"

#include <gmock/gmock.h>

#include <cmath>

#include "problems.h"

namespace convrig::api::tuning {
namespace {

using testing::HasSubstr;

CallTimes steady(double device_us, double host_us) { return {std::vector(7, device_us), std::vector(7, host_us)}; }

TEST(IsFaster, NeedsAGainBeyondTheNoise) {
  EXPECT_TRUE(is_faster(steady(90, 20), steady(100, 20)));
  EXPECT_FALSE(is_faster(steady(98, 20), steady(100, 20)));
  EXPECT_FALSE(is_faster({{60, 70, 80, 90, 110, 120, 130}, {20}}, steady(100, 20)));
}

TEST(IsFaster, CountsTheHostWhereItSetsThePace) {
  EXPECT_FALSE(is_faster(steady(3, 40), steady(6, 30)));
  EXPECT_TRUE(is_faster(steady(50, 40), steady(100, 30)));
  EXPECT_TRUE(is_faster(steady(6, 15), steady(6, 30)));
  EXPECT_FALSE(is_faster(steady(8, 15), steady(6, 30)));
  EXPECT_FALSE(is_faster(steady(100, 15), steady(100, 30)));
}

TEST(Objection, IsToLessPrecisionAndToALostNan) {
  EXPECT_EQ(objection_to({2.3e-3, 1.7e-3}), "");
  EXPECT_EQ(objection_to({1e-6, 0}), "");
  EXPECT_THAT(objection_to({3e-4, 1e-7}), HasSubstr("less precise"));
  EXPECT_THAT(objection_to({INFINITY, 1e-3}), HasSubstr("less precise"));
  EXPECT_THAT(objection_to({0, 0, true}), HasSubstr("NaN"));
}

TEST(Candidates, AreEachBackEndsFastestExactKernelWithItsConversion) {
  const auto timed = [](const char* backend, const char* kernel, double time_us, Verdict verdict,
                        const char* ran_as = "") {
    return Result{
        .backend = backend, .kernel = kernel, .ran_as = ran_as, .verdict = verdict, .timing = Timing{time_us}};
  };
  Outcome outcome{
      {square_problem(2, 4, 6, {.input = 8, .filter = 3})},
      {timed("a", "close", 1, Verdict::close), timed("a", "slow", 9, Verdict::exact),
       timed("a", "odd@nhwc", 5, Verdict::exact), timed("b", "wrong", 1, Verdict::wrong),
       timed("b", "wide@f32+nhwc", 3, Verdict::exact, "f32 nhwc"), timed("torch", "default", 2, Verdict::exact)}};
  outcome.entry.problem.dtype = Dtype::bf16;
  outcome.results.front().timing.reset();
  outcome.results.push_back(timed("a", "guessed", 0.5, Verdict::exact));
  outcome.results.back().timing->estimated = true;
  mark_best(outcome.results);
  const std::vector<convrig::Setup> setups{{.backend = "a", .details = {{"module", "a.so"}}},
                                           {.backend = "b", .details = {{"module", "b.so"}}},
                                           {.backend = "torch"}};
  std::vector<std::string> found;
  for (const plan::KernelChoice& choice : candidates_of(outcome, setups, {}))
    found.push_back(fmt::format("{} {} {}", choice.name, convrig::name(choice.dtype), convrig::name(choice.layout)));
  EXPECT_THAT(found, testing::ElementsAre("wide f32 nhwc", "odd@nhwc bf16 nchw"));
}

}  // namespace
}  // namespace convrig::api::tuning

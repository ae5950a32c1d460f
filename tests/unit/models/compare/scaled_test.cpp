#include "models/compare/scaled.h"

#include <gmock/gmock.h>

#include <cmath>

namespace convrig::models {
namespace {

// One output, of a thousand values, times this factor.
Layers output_times(float factor) {
  std::vector<float> values(1000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = factor * std::sin(static_cast<float>(i));
  Layer output{.name = "output", .shape = {1000}};
  output.fingerprint.add(output.element, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  return {output};
}

ScaledReference reference_moving_by(float noise, float tf32_noise, float reach) {
  const ScaledCalls calls{.expected = output_times(1),
                          .jittered = output_times(1 + noise),
                          .jittered_as_tf32 = output_times(1 + tf32_noise),
                          .zeroed = output_times(1 + reach)};
  return scaled_from_text(scaled_text({"{}", ScalarType::f32, scaled_outputs(calls)}));
}

bool finds_wrong(const ScaledReference& reference, const Layers& target, bool tf32 = false, int tolerance = -3) {
  return compare_scaled(reference, target, {tolerance, tf32}).value_or(ScaledDifference()).is_wrong();
}

TEST(Scaled, TheLimitFollowsTheToleranceAndTf32) {
  const ScaledReference reference = reference_moving_by(1e-5F, 1e-3F, 0.5F);
  EXPECT_FALSE(finds_wrong(reference, output_times(1.0001F)));
  EXPECT_TRUE(finds_wrong(reference, output_times(1.0001F), false, -5));
  EXPECT_TRUE(finds_wrong(reference, output_times(1.002F)));
  EXPECT_FALSE(finds_wrong(reference, output_times(1.002F), true));
  EXPECT_TRUE(finds_wrong(reference, output_times(1.1F), true));
}

TEST(Scaled, ZerosNegationNanAndNothingAreWrong) {
  const ScaledReference reference = reference_moving_by(1e-5F, 1e-3F, 0.5F);
  for (const float factor : {0.0F, -1.0F, NAN}) EXPECT_TRUE(finds_wrong(reference, output_times(factor), true));
  EXPECT_TRUE(finds_wrong(reference, {}));
}

TEST(Scaled, AModelThatAmplifiesRoundingIsAllowedItsNoise) {
  const ScaledReference reference = reference_moving_by(1e-2F, 5, 0.5F);
  EXPECT_FALSE(finds_wrong(reference, output_times(1.005F)));
  EXPECT_TRUE(finds_wrong(reference, output_times(1.05F)));
  EXPECT_TRUE(sees_input(reference, {-3, false}));
  EXPECT_FALSE(compare_scaled(reference, output_times(1), {-3, true}));
  EXPECT_FALSE(sees_input(reference, {-3, true}));
}

TEST(Scaled, AnInputThatMovesTheOutputsLessThanTheLimitIsNotSeen) {
  const ScaledReference reference = reference_moving_by(1e-5F, 1e-3F, 5e-3F);
  EXPECT_TRUE(sees_input(reference, {-3, false}));
  EXPECT_FALSE(sees_input(reference, {-1, false}));
  EXPECT_FALSE(sees_input(reference, {-3, true}));
}

}  // namespace
}  // namespace convrig::models

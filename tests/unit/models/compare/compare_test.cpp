#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "models/compare/comparison.h"
#include "models/compare/divergence.h"
#include "models/compare/scores.h"
#include "models/compare/times.h"

namespace convrig::models {
namespace {

Tensor tensor_holding(const std::vector<double>& values, ScalarType element = ScalarType::f32) {
  Tensor tensor{element, {std::ssize(values)}, std::string(values.size() * size_of(element), '\0')};
  for (size_t i = 0; i < values.size(); ++i) {
    const auto whole = element == ScalarType::i64 ? static_cast<int64_t>(values[i]) : 0;
    if (size_of(element) < 8) {
      store_value(tensor.bytes.data(), element, static_cast<int64_t>(i), static_cast<float>(values[i]));
    } else {
      std::memcpy(&tensor.bytes[8 * i], element == ScalarType::i64 ? static_cast<const void*>(&whole) : &values[i], 8);
    }
  }
  return tensor;
}

std::optional<int> tightest_of(double reference, double target, ScalarType element) {
  return compare_outputs({tensor_holding({0, reference}, element)}, {tensor_holding({0, target}, element)}).tightest;
}

TEST(Comparison, NamesTheOutputThatDiffersMost) {
  const auto failure_of = [](double first, double second, double third) {
    const Tensor zero = tensor_holding({0});
    return compare_outputs({zero, zero, zero},
                           {tensor_holding({first}), tensor_holding({second}), tensor_holding({third})})
        .describe_failure(-3);
  };
  EXPECT_EQ(failure_of(0.25, 2, 0.5), "output[1] differs by up to 2");
  EXPECT_EQ(failure_of(4, 0, NAN), "output[2] holds NaN");
  EXPECT_EQ(failure_of(0, 1e-6, 0), "");
}

TEST(ModelComparison, EachDtypeHasItsOwnBounds) {
  EXPECT_EQ(tightest_of(100, 100.0625, ScalarType::f16), -5);
  EXPECT_EQ(tightest_of(100, 100.0625, ScalarType::f32), -2);
  EXPECT_EQ(tightest_of(100, 101, ScalarType::bf16), -5);
  EXPECT_EQ(tightest_of(0, 0.9e-7, ScalarType::f64), -5);
  EXPECT_EQ(tightest_of(100, 101, ScalarType::i32), std::nullopt);
  EXPECT_EQ(tightest_of(INFINITY, INFINITY, ScalarType::f32), kTightestTolerance);
  EXPECT_EQ(tightest_of(INFINITY, 1, ScalarType::f32), std::nullopt);
  EXPECT_EQ(tightest_of(NAN, NAN, ScalarType::f32), std::nullopt);
}

TEST(ModelComparison, LargeIntegersAreComparedExactly) {
  const Tensor reference = tensor_holding({0x1p60}, ScalarType::i64);
  Tensor target = reference;
  target.bytes[0] = 1;
  EXPECT_FALSE(compare_outputs({reference}, {target}).passes_at(kLoosestTolerance));
}

TEST(ModelScores, FollowTheirDefinition) {
  const std::vector<ScoredModel> models = {scored_model("fast", LogStatus::correct, -10, 8),
                                           scored_model("slow", LogStatus::correct, -3, 0.25),
                                           scored_model("far off", LogStatus::correct, 3, 2),
                                           scored_model("crashed", LogStatus::eager_fail, std::nullopt, 1)};
  const std::vector<Score> scores = scores_of(models, {.negative_speedup_penalty = 1, .failure_score = 0.5});
  const auto at = [&](int t) { return scores.at(t - kTightestTolerance); };
  EXPECT_DOUBLE_EQ(at(-4).s, 1);
  EXPECT_DOUBLE_EQ(at(-3).es, std::pow(8.0 / 16 / 4, 0.25));
  EXPECT_DOUBLE_EQ(at(1).es, std::pow(8.0 / 16 / 2, 0.25));
  EXPECT_DOUBLE_EQ(at(3).es, std::pow(8.0 / 16, 0.25));
  EXPECT_DOUBLE_EQ(at(3).s, std::pow(8.0 / 16 * 2 / 2, 0.25));
  EXPECT_EQ(at(3).passing, 3);
}

TEST(ModelSpeedup, ItsIntervalHoldsTheTruthAboutNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.05);
  const auto timed = [&](double time, int trials) {
    TrialTimes times;
    while (std::ssize(times.e2e) < trials) times.e2e.push_back(time * noise(random));
    return *summarise(times).e2e;
  };
  for (const int trials : {3, 5, 10, 50}) {
    int held = 0;
    for (int round = 0; round < 2000; ++round) {
      const Speedup speedup = speedup_of(timed(6, trials), timed(2, trials));
      held += *speedup.low < 3 && 3 < *speedup.high ? 1 : 0;
    }
    EXPECT_NEAR(held / 2000.0, 0.95, 0.025) << trials;
  }
  EXPECT_EQ(speedup_of(timed(6, 2), timed(2, 10)).low, std::nullopt);
}

// A chain of layers, each this far from the reference's in one element, as a share of its norm.
Layers layers_off_by(const std::vector<double>& distances, size_t discrete_at = SIZE_MAX) {
  Layers layers;
  for (const double distance : distances) {
    std::vector<double> values(10'000, 100);
    values[1234] += 100 * 100 * distance;
    const Tensor tensor = tensor_holding(values, layers.size() == discrete_at ? ScalarType::i64 : ScalarType::f32);
    layers.push_back({.line = std::ssize(layers), .name = "x", .element = tensor.element, .shape = tensor.shape});
    layers.back().fingerprint.add(tensor.element, std::string_view(tensor.bytes).substr(0, 800));
    layers.back().fingerprint.add(tensor.element, std::string_view(tensor.bytes).substr(800));
  }
  return layers;
}

LayerFindings findings_for(const std::vector<double>& distances, LayerJudging judging = {-3},
                           size_t discrete_at = SIZE_MAX) {
  const Layers reference =
      layers_from_text(layers_text(layers_off_by(std::vector<double>(distances.size()), discrete_at)));
  return find_divergence(reference, layers_off_by(distances, discrete_at), judging);
}

TEST(LayerDivergence, NamesWhereAFaultStarts) {
  EXPECT_FALSE(findings_for({0, 1e-7, 2e-6, 1e-5}).first);
  EXPECT_EQ(findings_for({1e-7, 1e-7, 1e-2, 1}).first->layer.line, 2);
  EXPECT_NEAR(findings_for({1e-2}).first->distance, 1e-2, 1e-6);
  EXPECT_EQ(findings_for({1e-7, 1e-4, 2e-4, 8e-4}).first->layer.line, 1) << "it was amplified later";
  EXPECT_EQ(findings_for({0, NAN}).first->layer.line, 1);
  EXPECT_FALSE(findings_for({1e-7, 1e-4}).first);
  EXPECT_EQ(findings_for({1e-7, 1e-4}, {.tolerance = -3, .outputs_are_wrong = true}).first->layer.line, 1);
  EXPECT_FALSE(findings_for({1e-3, 2e-3}, {.tolerance = -3, .tf32 = true}).first);
}

TEST(LayerDivergence, BlamesIntegersOnlyIfAllBeforeThemWasEqual) {
  EXPECT_EQ(findings_for({0, 1e-4}, {-3}, 1).first->layer.line, 1);
  const LayerFindings tied = findings_for({1e-7, 1e-4, 1}, {-3}, 1);
  EXPECT_FALSE(tied.first);
  EXPECT_EQ(tied.undecided->line, 1);
}

}  // namespace
}  // namespace convrig::models

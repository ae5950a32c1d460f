// Which kernels run in full and which are probed, with times that are made up.

#include "harness/trial/trial.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <deque>

#include "harness/check/host/ops.h"
#include "harness/trial/projection.h"
#include "harness/trial/slices.h"
#include "problems.h"

namespace convrig::trial {
namespace {

using testing::HasSubstr;

constexpr devices::SamplingPolicy kSlicingPolicy{
    .least_final_samples = 3, .most_final_samples = 3, .least_sliced_flops = 0};

struct Traits {
  double whole_us = 0;
  double fixed_us = 0;  // The part of that which a slice takes too.
  bool has_older_isa = false;
  bool loses_nans = false;
  bool is_wrong_on_slices = false;
  float error = 0;  // Relative.
};

// y = w x.
class MadeUpKernel final : public Kernel {
 public:
  MadeUpKernel(const Traits& traits, double share, const std::vector<double>& shares_of_slices = {})
      : time_us_(traits.fixed_us + (traits.whole_us - traits.fixed_us) * share) {
    for (const double of_slice : shares_of_slices) slices_.push_back(std::make_unique<MadeUpKernel>(traits, of_slice));
    launcher_.latest_us = [this] { return time_us_; };
    launcher_.launch = [this, traits, share](const Operands& operands, std::span<void* const>) {
      ++launches;
      const float w = *static_cast<float*>(operands[kW].data) * (traits.is_wrong_on_slices && share < 1 ? 2.0F : 1.0F);
      for (int64_t i = 0, outputs = operands[kY].elements(); i < outputs; ++i) {
        const float y = w * static_cast<float*>(operands[kX].data)[i] * (1 + (i % 2 == 0 ? traits.error : 0));
        static_cast<float*>(operands[kY].data)[i] = traits.loses_nans && std::isnan(y) ? 0 : y;
      }
    };
  }

  const check::Kernel& launcher() const override { return launcher_; }
  timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase) override {
    launcher_.launch(buffers.operands(), {});
    return {time_us_};
  }
  std::optional<double> quickest_launch_us() const override { return time_us_; }
  Kernel* on_slice(size_t slice) override { return slices_.at(slice).get(); }

  int launches = 0;

 private:
  double time_us_;
  check::Kernel launcher_;
  std::vector<std::unique_ptr<MadeUpKernel>> slices_;
};

// The first kernel is the default.
struct MadeUpTrial {
  explicit MadeUpTrial(const std::vector<Traits>& all) : results(all.size()) {
    const Problem problem = square_problem(256, 1, 1, {.input = 4});
    check::HostOps ops;
    check::Arena arena(ops);
    check::Arena slice_arena(ops);
    const TrialContext context{
        arena, kSlicingPolicy, nullptr, true, false, false, slices_of(problem, kSlicingPolicy), &slice_arena};
    std::vector<double> shares;
    shares.reserve(context.slices.size());
    for (const Problem& slice : context.slices) shares.push_back(flops(slice) / flops(problem));
    Race race;
    for (size_t i = 0; i < all.size(); ++i)
      race.push_back({&kernels.emplace_back(all[i], 1, shares), &results[i], false, all[i].has_older_isa});
    results.front().is_default = true;
    run_trial(context, problem, {&race, 1});
    mark_best(results);
  }

  // For each kernel: "best", "full", "estimated" or "wrong".
  std::vector<std::string> fates() const {
    std::vector<std::string> found;
    for (size_t i = 0; i < results.size(); ++i) {
      const Result& result = results[i];
      EXPECT_EQ(kernels[i].launches == 0, result.timing && result.timing->estimated) << i;
      found.emplace_back(!result.timing             ? name(result.verdict)
                         : result.is_best           ? "best"
                         : result.timing->estimated ? "estimated"
                                                    : "full");
    }
    return found;
  }

  std::deque<MadeUpKernel> kernels;
  std::vector<Result> results;
};

TEST(Screening, LeavesOutOnlyWhatCannotWin) {
  const MadeUpTrial trial({{400}, {900}, {20'000, 1'000}, {1e7}, {399, 398}});
  EXPECT_THAT(trial.fates(), testing::ElementsAre("full", "full", "estimated", "estimated", "best"));
  EXPECT_NEAR(trial.results[3].timing->time_us, 1e7, 1);
  EXPECT_EQ(trial.results[3].coverage, "checked on a slice of 0.78% of the problem; no probes");
  EXPECT_EQ(trial.results[1].coverage, "no probes");
  EXPECT_EQ(trial.results[0].coverage + trial.results[4].coverage, "");
}

TEST(Screening, TrustsATimeThatGrowsWithTheSlicesToWithinTwoAndAHalf) {
  EXPECT_THAT(MadeUpTrial({{1'000}, {2'400}, {2'600}}).fates(), testing::ElementsAre("best", "full", "estimated"));
}

TEST(Screening, NeedsNoWholeRunToSayThatAVerySlowKernelIsImprecise) {
  const MadeUpTrial trial({{400}, {.whole_us = 1e6, .error = 0.03F}, {.whole_us = 1e5, .error = 0.03F}});
  for (const size_t i : {1, 2}) {
    EXPECT_EQ(trial.results[i].verdict, Verdict::wrong);
    EXPECT_THAT(trial.results[i].message, HasSubstr("too imprecise"));
    EXPECT_FALSE(trial.results[i].timing);
  }
  EXPECT_THAT(trial.results[1].message, HasSubstr("checked on a slice"));
  EXPECT_EQ(trial.kernels[1].launches, 0);
  EXPECT_GT(trial.kernels[2].launches, 0);
}

TEST(Projection, DoesNotCarryGrowthWithTheRowsOverToTheBatch) {
  const auto least_us = [](int64_t batch) {
    const Problem whole = square_problem(batch, 8, 8, {.input = 512});
    const std::vector<Problem> slices = slices_of(whole, kSlicingPolicy);
    return Projection(whole, slices, 0, 100).least_us(1'600);
  };
  EXPECT_DOUBLE_EQ(least_us(16), 1'600 / 1.25);
  EXPECT_DOUBLE_EQ(least_us(2), 8 * 1'600 / 2.5);
}

TEST(Projection, TakesALongTimeForWorkOnlyWhereTheGroupsAreMany) {
  const auto least_us = [](int64_t groups, double time_us) {
    Problem whole = square_problem(256, groups, groups, {.input = 4});
    whole.groups = groups;
    const std::vector<Problem> slices = slices_of(whole, kSlicingPolicy);
    return Projection(whole, slices, 1, 0).least_us(time_us);
  };
  EXPECT_DOUBLE_EQ(least_us(64, 1'000), 6'400);
  EXPECT_DOUBLE_EQ(least_us(64, 100), 80);
  EXPECT_DOUBLE_EQ(least_us(32, 1'000), 800);
}

TEST(Screening, TellsAFixedCostFromOneThatGrows) {
  const MadeUpTrial trial({{400}, {20'000, 200}});
  EXPECT_NEAR(trial.results[1].timing->time_us, 20'000, 1);
}

TEST(Screening, DoesNotScaleUpATimeThatIsAllLatency) {
  const MadeUpTrial trial({{20}, {300, 300}, {2'000, 300}});
  EXPECT_THAT(trial.fates(), testing::ElementsAre("best", "full", "estimated"));
  EXPECT_NEAR(trial.results[2].timing->time_us, 2'000, 1);
}

TEST(Screening, RunsASlowDefaultInFullAndIsNotMisledByIt) {
  EXPECT_THAT(MadeUpTrial({{1e6}, {50'000}, {400}}).fates(), testing::ElementsAre("full", "estimated", "best"));
}

TEST(Screening, BringsAKernelBackWhenTheOneThatBeatItIsWrong) {
  EXPECT_THAT(MadeUpTrial({{.whole_us = 400, .loses_nans = true}, {50'000}, {1e7}}).fates(),
              testing::ElementsAre("wrong", "best", "estimated"));
}

TEST(Screening, HoldsNothingAgainstAKernelThatHappenedOnlyOnASlice) {
  const MadeUpTrial trial(
      {{.whole_us = 2'000, .is_wrong_on_slices = true}, {.whole_us = 1e6, .is_wrong_on_slices = true}});
  EXPECT_THAT(trial.fates(), testing::ElementsAre("best", "full"));
  EXPECT_EQ(trial.results[0].notes, "");
}

TEST(Screening, LeavesOutOlderInstructionsOnlyWhereTheyAreClearlyBehind) {
  const MadeUpTrial trial({{2'000}, {4'000, 0, true}, {2'400, 0, true}, {4'000}});
  EXPECT_THAT(trial.fates(), testing::ElementsAre("best", "estimated", "full", "full"));
  EXPECT_THAT(trial.results[0].notes, HasSubstr("probed on a slice of 12%"));
}

RC_GTEST_PROP(Slices, AreValidProblemsOfTheSameKind, ()) {
  Problem problem = square_problem(pick(1, 70), 3, 5,
                                   {.input = pick(20, 300),
                                    .filter = pick(1, 7),
                                    .stride = pick(1, 4),
                                    .dilation = pick(1, 3),
                                    .pad_begin = pick(0, 30),
                                    .pad_end = pick(0, 3)});
  problem.groups = pick(1, 500);
  problem.c *= problem.groups;
  problem.k *= problem.groups;
  for (const Problem& slice : slices_of(problem, kSlicingPolicy)) {
    validate(slice);
    RC_ASSERT(3 * flops(slice) <= flops(problem));
    RC_ASSERT(slice.n >= std::min<int64_t>(problem.n, 2));
    RC_ASSERT(slice.c == 3 * slice.groups);
  }
}

}  // namespace
}  // namespace convrig::trial

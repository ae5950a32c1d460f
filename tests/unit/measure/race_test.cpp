#include "measure/race.h"

#include <gtest/gtest.h>

#include "measure/statistics.h"

namespace convrig::measure {
namespace {

constexpr FinalHeat kHeat{.least_samples = 5, .most_samples = 15, .time_us = 1000};

Contender steady(double racing_us, double final_us) {
  return {[=](Heat heat) { return heat == Heat::racing ? racing_us : final_us; }};
}

TEST(Statistics, QuartilesAreInterpolated) {
  const Timing timing = summarise({4, 1, 3, 2});
  EXPECT_EQ(timing.time_us, 2.5);
  EXPECT_EQ(timing.q1_us, 1.75);
  EXPECT_EQ(timing.q3_us, 3.25);
}

TEST(Race, SpendsSamplesOnlyOnTheWinnerAndTheDefault) {
  std::vector contenders{steady(400, 400), steady(50, 50), steady(10, 10)};
  contenders[0].always_final = true;
  race(contenders, kHeat);
  EXPECT_EQ(contenders[0].timing->samples, kHeat.least_samples);
  EXPECT_FALSE(contenders[0].timing->raced_out);
  EXPECT_EQ(contenders[1].timing->samples, 1);
  EXPECT_TRUE(contenders[1].timing->raced_out);
  EXPECT_EQ(contenders[2].timing->samples, kHeat.most_samples);
}

TEST(Race, ALuckyLeaderGivesWayAndItsSuccessorIsMeasuredAfresh) {
  std::vector contenders{steady(5, 20), steady(10, 11)};
  race(contenders, kHeat);
  EXPECT_EQ(contenders[0].timing->time_us, 20);
  EXPECT_EQ(contenders[1].timing->time_us, 11);
  EXPECT_FALSE(contenders[1].timing->raced_out);
}

TEST(Race, AKernelThatFailsHasNoTime) {
  std::vector contenders{Contender{[](Heat heat) { return heat == Heat::racing ? std::optional(1.0) : std::nullopt; }},
                         steady(9, 9)};
  race(contenders, kHeat);
  EXPECT_FALSE(contenders[0].timing);
  EXPECT_FALSE(contenders[1].timing->raced_out);
}

}  // namespace
}  // namespace convrig::measure

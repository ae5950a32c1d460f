#include "harness/timing/race.h"

#include <gtest/gtest.h>

#include "support/statistics.h"

namespace convrig::timing {
namespace {

constexpr StoppingCriterion kCriterion{.least_samples = 5, .most_samples = 15, .time_us = 1000, .patience_us = 50'000};

Candidate steady(double racing_us, double final_us) {
  return {[=](SamplingPhase phase) { return Sample{phase == SamplingPhase::racing ? racing_us : final_us}; }};
}

// Every `period`-th sample is undisturbed.
Candidate interrupted(double time_us, int period) {
  return {[=, taken = 0](SamplingPhase) mutable {
    return ++taken % period == 0 ? Sample{time_us, false, 5} : Sample{time_us + 1000, true, 9};
  }};
}

TEST(Statistics, QuartilesAreInterpolated) {
  const Timing timing = summarise({4, 1, 3, 2});
  EXPECT_EQ(timing.time_us, 2.5);
  EXPECT_EQ(timing.q1_us, 1.75);
  EXPECT_EQ(timing.q3_us, 3.25);
}

TEST(Race, SpendsSamplesOnlyOnTheWinnerAndTheDefault) {
  std::vector candidates{steady(400, 400), steady(50, 50), steady(10, 10)};
  candidates[0].always_final = true;
  race(candidates, kCriterion);
  EXPECT_EQ(candidates[0].timing->samples, kCriterion.least_samples);
  EXPECT_FALSE(candidates[0].timing->raced_out);
  EXPECT_EQ(candidates[1].timing->samples, 1);
  EXPECT_TRUE(candidates[1].timing->raced_out);
  EXPECT_EQ(candidates[2].timing->samples, kCriterion.most_samples);
}

TEST(Race, OneSampleIsEnoughOfALongCallOnlyIfItsCheckedCallsAgree) {
  std::vector candidates{steady(9'000, 9'000), steady(9'000, 9'000), steady(10, 10)};
  for (Candidate& candidate : candidates) candidate.always_final = true;
  candidates[0].rough_us = 9'100;
  candidates[1].rough_us = 7'000;
  candidates[2].rough_us = 10;
  StoppingCriterion criterion = kCriterion;
  criterion.lone_sample_us = 5'000;
  race(candidates, criterion);
  EXPECT_EQ(candidates[0].timing->samples, 1);
  EXPECT_FALSE(candidates[0].timing->raced_out || candidates[0].timing->disturbed);
  EXPECT_EQ(candidates[1].timing->samples, criterion.least_samples);
  EXPECT_EQ(candidates[2].timing->samples, criterion.most_samples);
}

TEST(Race, ALongCallWhoseFirstSampleIsOffGetsAllItsSamples) {
  std::vector<Candidate> alone{{[taken = 0](SamplingPhase) mutable { return Sample{++taken == 1 ? 150.0 : 100.0}; }}};
  alone[0].rough_us = 100;
  race(alone, {.least_samples = 5, .most_samples = 5, .lone_sample_us = 50});
  EXPECT_EQ(alone[0].timing->samples, 5);
  EXPECT_EQ(alone[0].timing->time_us, 100);
}

TEST(Race, ALuckyLeaderGivesWayAndItsSuccessorIsMeasuredAfresh) {
  std::vector candidates{steady(5, 20), steady(10, 11)};
  race(candidates, kCriterion);
  EXPECT_EQ(candidates[0].timing->time_us, 20);
  EXPECT_EQ(candidates[1].timing->time_us, 11);
  EXPECT_FALSE(candidates[1].timing->raced_out);
}

TEST(Race, DisturbedSamplesAreTakenAgainAndLeftOut) {
  std::vector candidates{interrupted(10, 3), steady(50, 50)};
  race(candidates, kCriterion);
  const Timing& timing = *candidates[0].timing;
  EXPECT_EQ(timing.q3_us, 10);
  EXPECT_EQ(timing.samples, kCriterion.most_samples);
  EXPECT_EQ(timing.yardstick_us, 5);
  EXPECT_FALSE(timing.disturbed);
  EXPECT_TRUE(candidates[1].timing->raced_out);
}

TEST(Race, WhenPatienceRunsOutTheTimeIsWhatWasSeenAndIsMarked) {
  std::vector candidates{interrupted(9000, 1000)};
  race(candidates, kCriterion);
  const Timing& timing = *candidates[0].timing;
  EXPECT_EQ(timing.time_us, 10'000);
  EXPECT_TRUE(timing.disturbed);
  // Five in the first turn, and one in each other.
  EXPECT_EQ(timing.samples, 5 + kCriterion.least_samples - 1);
}

TEST(Race, OneBadSampleDoesNotRaceOutTheBest) {
  // The longer calls end the race after its first round.
  for (const double time_us : {10.0, 5'000.0}) {
    for (const double slowdown : {1.4, 100.0}) {
      for (const int bad : {1, 2}) {
        std::vector candidates{steady(1.1 * time_us, 1.1 * time_us), Candidate{[=, taken = 0](SamplingPhase) mutable {
                                 return Sample{++taken == bad ? slowdown * time_us : time_us};
                               }}};
        race(candidates, kCriterion);
        EXPECT_EQ(candidates[1].timing->time_us, time_us);
        EXPECT_FALSE(candidates[1].timing->raced_out);
      }
    }
  }
}

TEST(Race, ADefaultThatWasSlowedIsMeasuredAgain) {
  std::vector candidates{Candidate{[finals = 0](SamplingPhase phase) mutable {
                           const bool is_slowed = phase == SamplingPhase::final && ++finals <= kCriterion.least_samples;
                           return Sample{is_slowed ? 900.0 : 300.0};
                         }},
                         steady(200, 200)};
  candidates[0].always_final = true;
  race(candidates, kCriterion);
  EXPECT_EQ(candidates[0].timing->time_us, 300);
}

TEST(Race, ALoneKernelIsNotTimedWhileItWarmsUp) {
  for (const bool is_default : {false, true}) {
    std::vector<Candidate> candidates{
        {[taken = 0](SamplingPhase) mutable { return Sample{++taken <= 3 ? 850. : 540.}; }}};
    candidates[0].always_final = is_default;
    race(candidates, kCriterion);
    EXPECT_EQ(candidates[0].timing->time_us, 540);
  }
}

TEST(Race, AKernelThatFailsHasNoTime) {
  std::vector candidates{Candidate{[](SamplingPhase phase) {
                           return phase == SamplingPhase::racing ? std::optional(Sample{1}) : std::nullopt;
                         }},
                         steady(9, 9)};
  race(candidates, kCriterion);
  EXPECT_FALSE(candidates[0].timing);
  EXPECT_FALSE(candidates[1].timing->raced_out);
}

}  // namespace
}  // namespace convrig::timing

#include "harness/shrink/search.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "problems.h"

namespace convrig::shrink {
namespace {

const Problem kLarge =
    square_problem(32, 200, 96, {.input = 57, .filter = 3, .stride = 2, .pad_begin = 1, .pad_end = 1});

TEST(Minimise, KeepsJustWhatTheFaultNeeds) {
  EXPECT_EQ(describe_shape(minimise(kLarge, [](const Problem& p) { return p.n > 4 && p.k >= 37; })),
            "n5 1>37 1x1 f1x1");
}

TEST(Minimise, FollowsAFaultThatComesAndGoesWithSize) {
  const auto has_tail = [](const Problem& p) { return p.c > 64 && p.c % 64 == 8 && p.axes[1].input % 8 == 1; };
  EXPECT_EQ(describe_shape(minimise(kLarge, has_tail)), "n1 72>1 1x1 f1x1");
}

TEST(Minimise, ShrinksBothSidesForAKernelThatNeedsThemAlike) {
  Problem start = kLarge;
  start.k = start.c;
  const auto square = [](const Problem& p) {
    return p.c == p.k && p.c > 70 && p.axes[0] == p.axes[1] && p.axes[0].filter > 1;
  };
  EXPECT_EQ(describe_shape(minimise(start, square)), "n1 71>71 1x1 f2x2 p0+1");
}

TEST(Minimise, NeedsOneSlowTrialWhenEverythingFails) {
  int trials = 0;
  EXPECT_EQ(total_elements(minimise(kLarge, [&](const Problem&) { return ++trials > 0; })), 3);
  EXPECT_EQ(trials, 1);
}

RC_GTEST_PROP(Minimise, TriesOnlyValidProblemsOfTheSameKind, ()) {
  const Problem start = pick_problem();
  const auto salt = static_cast<size_t>(pick(0, 1000));
  Problem last = start;
  const Problem smallest = minimise(start, [&](const Problem& problem) {
    validate(problem);
    RC_ASSERT(problem.dir == start.dir && problem.dtype == start.dtype);
    RC_ASSERT(total_elements(problem) <= total_elements(last));
    if ((ProblemHash()(problem) / 7 + salt) % 4 == 0) last = problem;
    return last == problem;
  });
  RC_ASSERT(smallest == last);
}

}  // namespace
}  // namespace convrig::shrink

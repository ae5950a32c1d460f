#include "harness/timing/event_samples.h"

#include <gtest/gtest.h>

namespace convrig::timing {
namespace {

TEST(EventCost, IsWhatNoKernelsWouldTakeDespiteAStall) {
  const double cost = event_cost_us([](int calls, int count) {
    std::vector<double> times(static_cast<size_t>(count), 2.5 + 1.25 * calls);
    times.front() = 900;
    return times;
  });
  EXPECT_DOUBLE_EQ(cost, 2.5);
  EXPECT_DOUBLE_EQ(per_call_us(42.5, cost, 4), 10);
  EXPECT_GT(per_call_us(2, cost, 1), 0);
}

}  // namespace
}  // namespace convrig::timing

#include "harness/runners/plugin/worker/trial_queue.h"

#include <gmock/gmock.h>

#include <latch>

namespace convrig::runners::plugin {
namespace {

using testing::ElementsAre;

// Jobs 1 and 3 are built on a thread that is held up until `go`. Jobs 2 and 4 need no building.
class TrialQueueTest : public testing::Test {
 protected:
  TrialQueueTest() {
    pool_.submit(0, [this] { go_.wait(); });
    for (int64_t id = 1; id <= 4; ++id) {
      Pending& pending = queue_.add(id);
      if (id % 2 == 0) continue;
      const Problem problem{.axes = {Axis{}, Axis{}}};
      pending.build_tasks.push_back(
          std::make_unique<BuildTask>(plugin_, Job{id, problem}, problem, settings_, watchdog_));
      pending.build_tasks.back()->start(pool_);
    }
  }
  ~TrialQueueTest() override {
    while (!pool_.is_idle()) std::this_thread::yield();
  }

  std::vector<int64_t> order_of_trials(bool may_run_ahead, int64_t go_during) {
    go_during_ = go_during;
    for (int64_t id = 1; id <= 4; ++id) {
      EXPECT_EQ(queue_.results_of(id, may_run_ahead).at(0).kernel, std::to_string(id));
    }
    EXPECT_FALSE(queue_.has_untried_jobs());
    return trials_;
  }

 private:
  std::vector<Result> run_trial(int64_t id, Pending& pending) {
    trials_.push_back(id);
    if (id == go_during_) go_.count_down();
    for (const auto& task : pending.build_tasks) task->finish();
    return {{.kernel = std::to_string(id)}};
  }

  loader::Plugin plugin_{TEST_PLUGINS "/parallel.so", {}};
  runners::Settings settings_;
  WatchdogTable watchdog_;
  BuildPool& pool_ = *new BuildPool(1, WatchdogTable::take_slot);  // Its thread never ends.
  std::latch go_{1};
  int64_t go_during_ = 0;
  std::vector<int64_t> trials_;
  TrialQueue queue_{[this](int64_t id, Pending& pending) { return run_trial(id, pending); }};
};

TEST_F(TrialQueueTest, TriesLaterJobsWhileOneIsBuilt) {
  EXPECT_THAT(order_of_trials(true, 4), ElementsAre(2, 4, 1, 3));
}

TEST_F(TrialQueueTest, KeepsTheOrderWhenToldTo) { EXPECT_THAT(order_of_trials(false, 1), ElementsAre(1, 2, 3, 4)); }

}  // namespace
}  // namespace convrig::runners::plugin

#include "harness/runners/plugin/worker/trial_queue.h"

#include <gmock/gmock.h>

#include <latch>

namespace convrig::runners::plugin {
namespace {

using testing::ElementsAre;

// Jobs 1 and 3 are built on a thread that is held up until `go`. Jobs 2 and 4 need no building.
class BacklogTest : public testing::Test {
 protected:
  BacklogTest() {
    pool_.submit(0, [this] { go_.wait(); });
    for (int64_t id = 1; id <= 4; ++id) {
      Pending& pending = backlog_.add(id);
      if (id % 2 == 0) continue;
      const Problem problem{.axes = {Axis{}, Axis{}}};
      pending.preparations.push_back(
          std::make_unique<Preparation>(module_, Job{id, problem}, problem, settings_, board_));
      pending.preparations.back()->start(pool_);
    }
  }
  ~BacklogTest() override {
    while (!pool_.is_idle()) std::this_thread::yield();
  }

  std::vector<int64_t> order_of_trials(bool may_run_ahead, int64_t go_during) {
    go_during_ = go_during;
    for (int64_t id = 1; id <= 4; ++id) {
      EXPECT_EQ(backlog_.results_of(id, may_run_ahead).at(0).kernel, std::to_string(id));
    }
    EXPECT_FALSE(backlog_.has_untried_jobs());
    return trials_;
  }

 private:
  std::vector<Result> hold_trial(int64_t id, Pending& pending) {
    trials_.push_back(id);
    if (id == go_during_) go_.count_down();
    for (const auto& preparation : pending.preparations) preparation->finish();
    return {{.kernel = std::to_string(id)}};
  }

  std::unique_ptr<devices::Device> device_ = devices::open_cpu();
  Module module_{TEST_PLUGINS "/parallel.so", {}, *device_, {}};
  runners::Settings settings_;
  ActivityBoard board_;
  BuildPool& pool_ = *new BuildPool(1, ActivityBoard::take_slot);  // Its thread never ends.
  std::latch go_{1};
  int64_t go_during_ = 0;
  std::vector<int64_t> trials_;
  Backlog backlog_{[this](int64_t id, Pending& pending) { return hold_trial(id, pending); }};
};

TEST_F(BacklogTest, TriesLaterJobsWhileOneIsBuilt) { EXPECT_THAT(order_of_trials(true, 4), ElementsAre(2, 4, 1, 3)); }

TEST_F(BacklogTest, KeepsTheOrderWhenToldTo) { EXPECT_THAT(order_of_trials(false, 1), ElementsAre(1, 2, 3, 4)); }

}  // namespace
}  // namespace convrig::runners::plugin

#include "harness/runners/plugin/worker/build_task.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

namespace convrig::runners::plugin {
namespace {

std::vector<std::string> outcome_of(BuildTask& task) {
  std::vector<std::string> lines;
  for (const Candidate& candidate : task.finish()) {
    lines.push_back(
        fmt::format("{} {} {}", candidate.result.kernel, candidate.kernel.has_value(), candidate.result.is_default));
  }
  return lines;
}

// A worker has builder threads only on a GPU, so this is where they run without one, and under TSan.
TEST(BuildTask, BuilderThreadsGiveWhatOneThreadDoesAndHandAllBack) {
  const std::string path = TEST_PLUGINS "/parallel.so";
  const loader::Plugin plugin(path, {});
  const auto objects_alive = reinterpret_cast<int (*)()>(::dlsym(::dlopen(path.c_str(), RTLD_NOW), "objects_alive"));
  WatchdogTable watchdog;
  static BuildPool& pool = *new BuildPool(4, WatchdogTable::take_slot);  // Its threads never end.

  for (const char* kernel : {"all", "default", "k1*"}) {
    const runners::Settings settings{.kernel = kernel};
    const auto prepare = [&](int64_t id) {
      const Problem problem{.dtype = id % 2 == 0 ? Dtype::f32 : Dtype::bf16, .axes = {Axis{}, Axis{}}};
      return std::make_shared<BuildTask>(plugin, Job{id, problem}, problem, settings, watchdog);
    };
    std::deque<std::shared_ptr<BuildTask>> ahead;
    for (int64_t id = 0; id < 100; ++id) ahead.emplace_back(prepare(id))->start(pool);
    for (int64_t id = 0; !ahead.empty(); ++id, ahead.pop_front()) {
      const std::vector<std::string> lines = outcome_of(*ahead.front());
      EXPECT_EQ(lines, outcome_of(*prepare(id)));
      EXPECT_GT(objects_alive(), 0);
      BuildTask::release(std::move(ahead.front()));
    }
    while (!pool.is_idle()) std::this_thread::yield();
    EXPECT_EQ(objects_alive(), 0);
  }
}

}  // namespace
}  // namespace convrig::runners::plugin

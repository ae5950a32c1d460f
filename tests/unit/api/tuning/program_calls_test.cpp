#include "api/tuning/program_calls.h"

#include <gtest/gtest.h>

namespace convrig::api::tuning {
namespace {

// A model on the GPU, and a blur in a data loader's process. The batch size tells them apart.
std::vector<capture::Journal> model_and_loader() {
  return {{.entries = {{.problem = {.n = 64}, .count = 3}}, .settings = {{.on_gpu = true, .benchmark = true}}},
          {.entries = {{.problem = {.n = 1}, .count = 5}}, .settings = {{.deterministic = true, .threads = 1}}}};
}

TEST(ProgramCalls, LeavesTheCallsOnTheCpuOutOfAPlanForTheGpu) {
  std::string said;
  Messages messages([&](const std::string& line) { said += line; });
  const ProgramCalls calls = tunable_calls(model_and_loader(), false, messages);
  ASSERT_EQ(calls.workload.size(), 1U);
  EXPECT_EQ(calls.workload.begin()->problem.n, 64);
  EXPECT_TRUE(calls.settings.on_gpu && calls.settings.benchmark && !calls.settings.deterministic);
  EXPECT_EQ(said, "not tuned: 5 calls on the CPU; to add them to the plan, tune again with --device cpu");
}

TEST(ProgramCalls, TakesThoseOnTheCpuWhenAskedAndThereAreAny) {
  Messages unheard([](const std::string&) {});
  std::vector<capture::Journal> journals = model_and_loader();
  EXPECT_EQ(tunable_calls(journals, true, unheard).workload.begin()->problem.n, 1);
  journals.pop_back();
  EXPECT_EQ(tunable_calls(journals, true, unheard).workload.begin()->problem.n, 64);
}

}  // namespace
}  // namespace convrig::api::tuning

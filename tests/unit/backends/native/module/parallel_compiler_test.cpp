#include <gmock/gmock.h>
#include <gtest/gtest.h>

#ifdef HAS_NVRTC_HEADER
#include <future>
#include <latch>

#include "backends/native/module/parallel_compiler.h"
#include "backends/support.h"
#endif

namespace convrig::backends::native {
namespace {

TEST(ParallelCompiler, GivesEachThreadTheCodeOrTheErrorOfItsOwnSource) {
#ifdef HAS_NVRTC_HEADER
  std::optional<Compiler> alone;
  try {
    alone.emplace(nullptr);
  } catch (const Failure& failure) {
    GTEST_SKIP() << failure.what();
  }
  const ParallelCompiler parallel(*alone);
  const auto outcome = [](const auto& compiler, const std::string& value) {
    try {
      return compiler.compile("__global__ void store(int* x) { *x = " + value + "; }", 80);
    } catch (const Failure& failure) {
      return std::string(failure.what());
    }
  };
  constexpr int kThreads = 4;
  // The longest comes first, so that nothing of it may be left over.
  const auto values_of = [](int thread) {
    const std::string number = std::to_string(thread);
    return std::array{"x[1] / x[2] + " + number, "undeclared" + number, number};
  };
  std::latch start(kThreads);
  std::array<std::future<std::vector<std::string>>, kThreads> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      std::vector<std::string> outcomes;
      for (const std::string& value : values_of(thread)) outcomes.push_back(outcome(parallel, value));
      return outcomes;
    });
  }
  for (int thread = 0; thread < kThreads; ++thread) {
    const auto [longer, faulty, shorter] = values_of(thread);
    EXPECT_THAT(threads[thread].get(),
                testing::ElementsAre(outcome(*alone, longer), testing::HasSubstr(faulty), outcome(*alone, shorter)));
  }
#else
  GTEST_SKIP() << "built without CUDA";
#endif
}

}  // namespace
}  // namespace convrig::backends::native

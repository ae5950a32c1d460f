#include "harness/check/arena.h"

#include <gmock/gmock.h>

#include "harness/check/host/ops.h"

namespace convrig::check {
namespace {

struct CountingOps : HostOps {
  Allowance allowance() const override { return {.first_block_bytes = 4096}; }
  int64_t free_bytes() override { return free; }
  Memory allocate(int64_t bytes) override {
    allocations.push_back(bytes);
    return HostOps::allocate(bytes);
  }

  int64_t free = 1 << 20;
  std::vector<int64_t> allocations;
};

TEST(Arena, KeepsItsFirstBlocksForProblemsThatFit) {
  CountingOps ops;
  Arena arena(ops);
  for (const int64_t bytes : {10, 4096, 100}) {
    arena.main_block(bytes);
    arena.scratch_block(bytes);
  }
  arena.main_block(5000);
  EXPECT_THAT(ops.allocations, testing::ElementsAre(4096, 4096, 10000));
}

TEST(Arena, LeavesRoomForWorkspacesAfterAVeryLargeProblem) {
  CountingOps ops;
  Arena arena(ops);
  arena.main_block(arena.capacity() / 10 * 9);
  arena.main_block(1000);
  EXPECT_GT(arena.scratch_capacity(), arena.capacity() / 10 * 9);
}

TEST(Arena, TakesLittleOfAFullDevice) {
  CountingOps ops;
  ops.free = 3200;
  const Arena arena(ops);
  EXPECT_THAT(ops.allocations, testing::ElementsAre(100, 100));
}

}  // namespace
}  // namespace convrig::check

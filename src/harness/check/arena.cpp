#include "harness/check/arena.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace convrig::check {

Arena::Arena(DeviceOps& ops, bool spare) : ops_(ops) {
  // Where a GPU's tensors lie moves short kernels' times by some percent. Blocks that are taken before any library's
  // memory, and seldom have to grow, lie alike from run to run.
  const int64_t wanted = ops.allowance().first_block_bytes;
  if (wanted == 0 || spare) return;
  const int64_t bytes = std::min(wanted, ops.free_bytes() / 32);
  for (Block* block : {&main_, &scratch_}) *block = {ops.allocate(bytes), bytes};
}

int64_t Arena::capacity() {
  // Asking a GPU takes longer than a small problem does, and the answer changes slowly.
  const auto now = std::chrono::steady_clock::now();
  if (capacity_ == 0 || now - capacity_asked_ > std::chrono::seconds(1)) {
    // Libraries need some memory of their own.
    capacity_ = (ops_.free_bytes() + main_.bytes + scratch_.bytes) / 16 * 15;
    capacity_asked_ = now;
  }
  return capacity_;
}

char* Arena::main_block(int64_t bytes) {
  // What a very large problem left behind would be missing for this one's workspaces.
  if (bytes < main_.bytes && main_.bytes > capacity() / 7) main_ = {};
  if (bytes > main_.bytes && 2 * bytes + scratch_.bytes > capacity() / 2) scratch_ = {};
  return at_least(main_, bytes);
}

char* Arena::scratch_block(int64_t bytes) { return at_least(scratch_, bytes); }

char* Arena::at_least(Block& block, int64_t bytes) {
  if (bytes > block.bytes) {
    block = {};
    // With room to grow, while that is a small part of the device.
    const int64_t size = std::max(bytes, std::min(2 * bytes, ops_.free_bytes() / 8));
    block = {ops_.allocate(size), size};
  }
  return block.memory.get();
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  const int power = std::ilogb(static_cast<double>(bytes)) / 10;
  return fmt::format("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * power), " KMGTPE"[power]);
}

}  // namespace convrig::check

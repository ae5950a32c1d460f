#pragma once

#include <chrono>

#include "harness/check/device_ops.h"

namespace convrig::check {

/// A device's memory for one problem after another. Its two blocks are kept between problems, since allocating stalls a
/// GPU and first touches are slow on a CPU.
class Arena {
 public:
  /// One that is only a `spare` takes no memory until it is used.
  explicit Arena(DeviceOps& ops, bool spare = false);

  DeviceOps& ops() const { return ops_; }
  /// How many bytes the two blocks could have together.
  int64_t capacity();
  /// The block for a problem's tensors and its reference. Both blocks' contents are lost. Throws OutOfMemory.
  char* main_block(int64_t bytes);
  /// The block for kernels' workspaces. Its content is lost. Throws OutOfMemory.
  char* scratch_block(int64_t bytes);
  /// How large scratch_block can be beside the main block.
  int64_t scratch_capacity() { return capacity() - main_.bytes; }

 private:
  struct Block {
    Memory memory;
    int64_t bytes = 0;
  };

  char* at_least(Block& block, int64_t bytes);

  DeviceOps& ops_;
  Block main_;
  Block scratch_;
  int64_t capacity_ = 0;
  std::chrono::steady_clock::time_point capacity_asked_;
};

/// "512 bytes", "1.5 GiB".
std::string format_bytes(int64_t bytes);

}  // namespace convrig::check

#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/kernel_failure.h"
#include "core/operands.h"

namespace convrig::check {

/// A kernel, as the checker sees it.
struct Kernel {
  /// The sizes in bytes of the scratch buffers that it needs, at most five. Each gets guard zones of its own.
  std::vector<int64_t> scratch;
  /// Computes the result from the inputs, or queues that work. May throw a KernelFailure.
  std::function<void(const Operands& operands, std::span<void* const> scratch)> launch;
  /// Optional: so many launches in a row, where that costs far less than as many calls of `launch`.
  std::function<void(const Operands& operands, int calls)> launch_burst;
  /// Optional, for the same reason: up to so many launches, each on a poisoned result. It stops at one whose result is
  /// not bit for bit that of the launch before, so on unchanged data a check of the last is a check of all. It returns
  /// how many it made.
  std::function<int(const Operands& operands, int most)> launch_while_same;
  /// If set, the checker calls this instead of `launch`, with a function that calls `launch`. It is the place to time
  /// a run, and to watch for one that hangs; it should return only once the device has finished.
  std::function<void(const std::function<void()>& launch)> watch;

  /// The microseconds that the latest call of `watch` measured. Without it, the host's clock times a launch.
  std::function<double()> latest_us;

  /// The scratch buffers in which the kernel is given converted inputs, and the part of `launch` that fills them.
  std::vector<size_t> input_copies;
  std::function<void(const Operands& operands, std::span<void* const> scratch)> copy_inputs;
  /// An f32 kernel that stands in for an i8 one. It never promised to be exact.
  bool sums_integers_as_floats = false;
  /// What its library documents of it: CONVRIG_LOOSE_NANS and CONVRIG_NARROW_RANGE.
  bool loose_nans = false;
  bool narrow_range = false;
};

}  // namespace convrig::check

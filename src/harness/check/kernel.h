#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/operands.h"
#include "core/result.h"

namespace convrig::check {

/// A kernel did not run. The other kernels are unaffected.
class KernelFailure : public std::runtime_error {
 public:
  KernelFailure(Status why, const std::string& message) : std::runtime_error(message), status(why) {}

  Status status;
};

/// Does the work, and notes a KernelFailure in the result.
template <typename Work>
void noting_failure(Result& result, const Work& work) {
  try {
    work();
  } catch (const KernelFailure& failure) {
    result.status = failure.status;
    result.message = failure.what();
    result.verdict = Verdict::unchecked;
  }
}

/// A kernel, as the checker sees it.
struct Kernel {
  /// The sizes in bytes of the scratch buffers that it needs, at most four. Each gets guard zones of its own.
  std::vector<int64_t> scratch;
  /// Computes the result from the inputs, or queues that work. May throw a KernelFailure.
  std::function<void(const Operands& operands, std::span<void* const> scratch)> launch;
  /// If set, the checker calls this instead of `launch`, with a function that calls `launch`. It is the place to time
  /// a run, and to watch for one that hangs; it should return only once the device has finished.
  std::function<void(const std::function<void()>& launch)> watch;

  /// The scratch buffers in which the kernel is given converted inputs, and the part of `launch` that fills them.
  std::vector<size_t> input_copies;
  std::function<void(const Operands& operands, std::span<void* const> scratch)> copy_inputs;
  /// An f32 kernel that stands in for an i8 one. It never promised to be exact.
  bool sums_integers_as_floats = false;
};

}  // namespace convrig::check

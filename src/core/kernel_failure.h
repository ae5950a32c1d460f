#pragma once

#include <stdexcept>

#include "core/result.h"

namespace convrig {

/// A kernel did not run. The other kernels are unaffected.
class KernelFailure : public std::runtime_error {
 public:
  KernelFailure(Status why, const std::string& message) : std::runtime_error(message), status(why) {}

  Status status;
};

/// A kernel ran, and is wrong in a way that only its runner can see.
class WrongResult : public KernelFailure {
 public:
  explicit WrongResult(const std::string& message) : KernelFailure(Status::ok, message) {}
};

/// Does the work, and notes a KernelFailure in the result.
template <typename Work>
void noting_failure(Result& result, const Work& work) {
  try {
    work();
  } catch (const KernelFailure& failure) {
    result.status = failure.status;
    result.message = failure.what();
    result.verdict = failure.status == Status::ok ? Verdict::wrong : Verdict::unchecked;
  }
}

}  // namespace convrig

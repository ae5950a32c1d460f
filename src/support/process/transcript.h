#pragma once

#include <functional>

#include "support/process/child.h"

namespace convrig::process {

enum class CutShort { no, timed_out, interrupted };

struct Transcript {
  Ending ending;
  CutShort cut_short = CutShort::no;
};

/// Runs a program with no input, and hands over each line of its stdout and stderr, in the order in which it wrote
/// them. At the deadline, or when we are interrupted, it is killed with its process group.
/// Throws std::system_error if it cannot be started.
Transcript run_to_end(Launch launch, Clock::time_point deadline, const std::function<void(const std::string&)>& take);

}  // namespace convrig::process

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/runners/runner.h"
#include "results/report/bug_report.h"
#include "support/messages.h"

namespace convrig::shrink {

/// A kernel that was wrong, crashed, hung or returned an error on a problem.
struct Failure {
  Problem problem;
  Result result;
};

/// Equal for two results that failed in the same way, such as "wrong: unwritten output". Empty if it did not fail.
std::string kind_of_failure(const Result& result);

/// The smallest problem for each kernel, direction, dtype and kind of failure, in order of first appearance.
std::vector<Failure> distinct_failures(const std::vector<Outcome>& outcomes);

/// Shrinks the problem for as long as the kernel fails in the same way, or until an interrupt. The runner should run
/// that kernel alone. Nothing, and a message, if it does not fail on the problem itself.
std::optional<report::BugReport> shrink_failure(const Failure& failure, runners::Runner& runner, Messages& messages);

}  // namespace convrig::shrink

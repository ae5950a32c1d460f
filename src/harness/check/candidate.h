#pragma once

#include "harness/check/test_buffers.h"

// What the checks and the probes do with any kernel under test.
namespace convrig::check {

/// A kernel under test, and the result whose status, message, verdict, max_error, coverage, notes and digest they set.
struct Candidate {
  const Kernel* kernel;
  Result* result;
};

void mark_wrong(Result& result, std::string why);
/// Adds to a row's coverage or notes, unless that already says it.
void add_remark(std::string& remarks, const std::string& remark);

/// Runs the kernel's launch, or `steps` that contain it, to the end and under the kernel's watch.
void launch(const TestBuffers& buffers, const Kernel& kernel);
void watched(const Kernel& kernel, const std::function<void()>& steps);
/// Launches it, and returns roughly how many microseconds that took.
double timed_launch(const TestBuffers& buffers, const Kernel& kernel);

/// Where a run's misses are.
std::string where(const TestBuffers& buffers, const CheckResult& checked);
/// The largest excess that any verdict but `wrong` allows it.
double widest_limit(const TestBuffers& buffers, const Kernel& kernel);
/// The error on dense integers, in terms, that this excess stands for at most.
double error_on_integers(const TestBuffers& buffers, double excess);

}  // namespace convrig::check

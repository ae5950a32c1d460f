#pragma once

#include <optional>
#include <string>

#include "models/compare/scaled.h"
#include "models/worker/job.h"

namespace convrig::models {

/// What a job reports of its calls with scaled weights (python/models/scaled_calls.py).
class ScaledRun {
 public:
  /// Passes over a report of anything else.
  void take(const Record& report, Job& job);
  /// Keeps the job's failure, and returns true, if these calls had begun.
  bool take(const JobFailure& failure);

  /// The reference that the job made without the compiler, if it was asked to and the model has filters.
  std::optional<ScaledReference> made() const;
  /// Why it could not be made, or "".
  std::string why_not_made;
  /// The outputs that are to be held to a reference, and what stopped the call that gives them.
  Layers checked;
  std::optional<JobFailure> check_failure;
  /// From a further call, on a target that uses TF32 and can be told not to.
  Layers checked_without_tf32;

 private:
  Layers& call_named(std::string_view which);

  std::string stage_;
  ScaledReference reference_;
  ScaledCalls calls_;
};

}  // namespace convrig::models

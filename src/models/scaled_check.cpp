#include "models/scaled_check.h"

#include <cmath>

namespace convrig::models {
namespace {

std::string describe_difference(const ScaledDifference& difference) {
  if (!std::isfinite(difference.distance)) return "in its shape or in which values are NaN or infinite";
  return fmt::format("by {:.2g} of its norm, where {:.2g} is allowed", difference.distance, difference.limit);
}

}  // namespace

std::optional<ScaledFault> add_scaled_findings(const std::optional<ScaledReference>& stored, const ScaledRun& run,
                                               bool tf32, ModelResult& result) {
  if (!run.why_not_made.empty())
    result.add_note("the compiler was not checked with scaled weights: " + run.why_not_made);
  const std::optional<ScaledReference> reference = stored ? stored : run.made();
  if (!reference) return std::nullopt;

  ScaledJudging judging{result.tolerance, tf32};
  std::optional<ScaledDifference> difference = compare_scaled(*reference, run.checked, judging);
  // The kernels that were timed are held to TF32's limit, which a small fault passes, and then the others to float32's.
  if (!(difference && difference->is_wrong()) && !run.checked_without_tf32.empty()) {
    judging.tf32 = false;
    difference = compare_scaled(*reference, run.checked_without_tf32, judging);
  }
  if (!difference) return std::nullopt;
  // A reference that the target made says nothing of its device.
  if (stored && sees_input(*stored, judging)) result.blind = false;
  result.scaled_limit = difference->limit;
  if (std::isfinite(difference->distance)) result.scaled_distance = difference->distance;
  if (!difference->is_wrong()) return std::nullopt;

  if (result.verdict == ModelVerdict::pass) {
    result.verdict = ModelVerdict::wrong;
    result.add_note(fmt::format("its outputs are close, but with scaled weights {} differs {}", difference->output,
                                describe_difference(*difference)));
  } else if (!stored) {
    return std::nullopt;
  }
  return ScaledFault{*reference, judging};
}

}  // namespace convrig::models

#include "models/worker/scaled_run.h"

#include "models/worker/layer_run.h"

namespace convrig::models {

void ScaledRun::take(const Record& report, Job& job) {
  const std::string event = report.text("event");
  if (event == "scaling") stage_ = report.text("stage");
  if (event == "scales") {
    reference_.scales = report.text("scales");
    reference_.precision = parse_named<ScalarType>(report.text("precision"), "precision");
  }
  if (event != "scaled") return;
  if (std::optional<Layer> output = receive_layer(report, job))
    call_named(report.text("which")).push_back(std::move(*output));
}

Layers& ScaledRun::call_named(std::string_view which) {
  if (which == "expected") return calls_.expected;
  if (which == "reseeded") return calls_.reseeded;
  if (which == "jittered") return calls_.jittered;
  if (which == "jittered_as_tf32") return calls_.jittered_as_tf32;
  if (which == "zeroed") return calls_.zeroed;
  return which == "checked" ? checked : checked_without_tf32;
}

bool ScaledRun::take(const JobFailure& failure) {
  if (stage_ == "making") why_not_made = failure.what();
  if (stage_ == "zeroing") calls_.zeroed.clear();  // A model need not work on zeros.
  if (stage_ == "checking") check_failure = failure;
  return !stage_.empty();
}

std::optional<ScaledReference> ScaledRun::made() const {
  if (calls_.expected.empty() || !why_not_made.empty()) return std::nullopt;
  return ScaledReference{reference_.scales, reference_.precision, scaled_outputs(calls_)};
}

}  // namespace convrig::models

#pragma once

#include <optional>
#include <string>

#include "models/compare/times.h"
#include "models/worker/scaled_run.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// What further calls showed about the sample itself.
struct Traits {
  /// The first t at which the outputs are still close after its input is zeroed.
  std::optional<int> blind_from;
  /// Its outputs depend on the device's random numbers.
  bool is_random = false;

  bool blind_at(int t) const { return blind_from && *blind_from <= t; }
};

inline constexpr const char* kRandomOutputs = "its outputs depend on random numbers that the device draws";

struct RunRequest {
  /// Find the sample's traits.
  bool probe = false;
  /// Take the first call's outputs only after the last call, as GraphNet does. It matters for a model that returns an
  /// argument which it changes in place.
  bool late_outputs = false;
  /// If set, inputs with another checksum are a Refusal.
  std::string expected_inputs;
  /// After the trials: make a ScaledReference, and call the compiled model with its weights, or with those of `scales`.
  bool make_scaled = false;
  bool check_scaled = false;
  std::string scales;
};

struct GeneratedInputs {
  std::string checksum;
  /// The first tensor with values that came out NaN or infinite, if any. GraphNet replaces those by the device's own
  /// random numbers; we by a second stream, the same everywhere.
  std::string with_stand_ins;
};

struct ModelRun {
  std::string saved;  ///< The outputs, as the framework saves them.
  Outputs outputs;
  TrialTimes times;
  Traits traits;
  GeneratedInputs inputs;
  ScaledRun scaled;
};

/// Reads what a job saved. Throws a JobFailure.
Outputs readable_outputs(Workers& workers, Framework framework, const std::string& saved);

/// Runs and times a model in a fresh process. `random_states` is a file of them, or empty. Throws a JobFailure, or a
/// plain Refusal for a fault in the sample's files.
ModelRun run_model(Workers& workers, const Sample& sample, const RunSettings& settings,
                   const std::string& random_states, const RunRequest& request);

}  // namespace convrig::models

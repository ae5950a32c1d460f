#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/compare/fingerprint.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// A model's outputs when only its first operations are compiled.
struct PartOutputs {
  /// The last of those, without a fingerprint.
  Layer operation;
  /// With the sample's own weights, or else with scaled ones.
  Outputs outputs;
  Layers scaled;
};

/// One job that compiles parts of a model. Everything here throws a JobFailure.
class PartRun {
 public:
  /// Runs the model without the compiler. `scales` is a ScaledReference's, or empty for the sample's own weights.
  /// `full_precision` turns TF32 off.
  PartRun(Workers& workers, const Sample& sample, const RunSettings& settings, const std::string& random_states,
          const std::string& scales, bool full_precision);

  int64_t operations() const { return operations_; }
  const PartOutputs& uncompiled() const { return uncompiled_; }
  /// Each call has the whole time limit.
  PartOutputs with_compiled(int64_t count);

 private:
  PartOutputs collect();

  Workers& workers_;
  Framework framework_;
  Job job_;
  int64_t operations_ = 0;
  std::vector<Record> convolutions_;
  PartOutputs uncompiled_;
};

}  // namespace convrig::models

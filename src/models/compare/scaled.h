#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/compare/fingerprint.h"

// The second comparison: a model's outputs under weights that are scaled so that its input reaches them.
namespace convrig::models {

/// All distances are shares of the output's norm.
struct ScaledOutput {
  Layer expected;
  /// How far it moves when the weights move by a generous rounding error of the model's precision, and of TF32.
  double noise = 0;
  double tf32_noise = 0;
  /// How far it moves when the input is zeroed.
  double reach = 0;
};

struct ScaledReference {
  /// One line of JSON, from which python/models/scaled_weights.py makes the weights.
  std::string scales;
  /// The coarsest dtype in which the model computes.
  ScalarType precision = ScalarType::f32;
  std::vector<ScaledOutput> outputs;
};

/// What each of the calls behind a ScaledReference gave. Those that were not made are empty.
struct ScaledCalls {
  Layers expected;
  Layers reseeded;
  Layers jittered;
  Layers jittered_as_tf32;
  Layers zeroed;
};

std::vector<ScaledOutput> scaled_outputs(const ScaledCalls& calls);

/// JSON lines.
std::string scaled_text(const ScaledReference& reference);
/// Throws a Refusal.
ScaledReference scaled_from_text(std::string_view text);

struct ScaledJudging {
  int tolerance = 0;
  /// The target may round float32 operands to TF32.
  bool tf32 = false;
};

/// The output that is nearest to its limit, or farthest beyond it.
struct ScaledDifference {
  std::string output;
  /// Infinite if it is missing, or differs in its shape or in which values are finite.
  double distance = 0;
  double limit = 0;

  bool is_wrong() const { return distance > limit; }
};

/// Nothing if no output can be judged.
std::optional<ScaledDifference> compare_scaled(const ScaledReference& reference, const Layers& target,
                                               const ScaledJudging& judging);
/// Whether the comparison would find a zeroed input wrong.
bool sees_input(const ScaledReference& reference, const ScaledJudging& judging);

}  // namespace convrig::models

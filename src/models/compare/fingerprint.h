#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"
#include "models/samples/tensor.h"
#include "support/record.h"

namespace convrig::models {

/// A tensor in a few numbers. Each is a sum of its values under random signs, so the distance between two fingerprints
/// estimates the distance between their tensors, wherever in them the difference lies.
class Fingerprint {
 public:
  static constexpr size_t kSums = 16;

  /// Takes the tensor's next values.
  void add(ScalarType element, std::string_view bytes);

  std::array<double, kSums> sums{};
  double squares = 0;
  int64_t count = 0;
  int64_t not_finite = 0;
  /// A hash of where those lie, and of which are NaN, infinite or negatively so. 0 if a reference lacks it.
  int64_t not_finite_mark = 0;
};

/// The output of one statement of model.py, or of the whole model.
struct Layer {
  int64_t line = 0;
  std::string name;       ///< The variable's.
  std::string operation;  ///< "conv2d", "add".
  ScalarType element = ScalarType::f32;
  Shape shape;
  Fingerprint fingerprint;
  /// The statement drew random numbers, which another device may draw otherwise.
  bool draws = false;
  /// If the statement ran one convolution. It is not stored.
  std::optional<Problem> convolution;
};

using Layers = std::vector<Layer>;

Record to_record(const Layer& layer);
/// Throws a Refusal.
Layer layer_from_record(const Record& record);
/// JSON lines, one a layer.
std::string layers_text(const Layers& layers);
/// Throws a Refusal.
Layers layers_from_text(std::string_view text);

/// |target - reference| / |reference| in the Euclidean norm, estimated to about a third of itself.
double relative_distance(const Layer& reference, const Layer& target);

}  // namespace convrig::models

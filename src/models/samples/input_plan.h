#pragma once

#include <string>
#include <vector>

#include "models/samples/meta_file.h"
#include "models/samples/sample.h"

namespace convrig::models {

/// How one argument of a model gets its values, whichever framework's rules it came from.
struct InputPlan {
  enum class Source { given, constant, integers, coin, normal, uniform };

  std::string name;
  ScalarType element = ScalarType::f32;
  Shape shape;
  /// What the model works on, such as an image or tokens, rather than a weight or a size.
  bool is_signal = false;

  Source source = Source::constant;
  std::vector<MetaNumber> data;
  double mean = 0;
  double std = 0;
  /// The range of `uniform`; `constant` and `normal` values are clamped to it.
  double low = 0;
  double high = 0;
  /// The range of `integers`, both ends included.
  int64_t least = 0;
  int64_t most = 0;
  /// PyTorch's rule for floats: nothing is infinite, NaN or beyond 100.
  bool tamed = false;

  int64_t bytes() const { return element_count(shape) * size_of(element); }
};

/// The sample's arguments, in the order in which GraphNet draws them. Throws a Refusal that gives the file and line.
std::vector<InputPlan> plan_inputs(const Sample& sample);

}  // namespace convrig::models

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/compare/tolerance.h"
#include "models/samples/tensor.h"

namespace convrig::models {

struct OutputDifference {
  bool equal = true;
  /// Under the bounds of each of kTolerantTypes, the first t at which it is close; past the loosest if there is
  /// none.
  std::array<int, kTolerantTypes.size()> close_from{};
  double max = 0;
  double mean = 0;
  double max_relative = 0;
  double mean_relative = 0;
};

struct OutputTypes {
  std::vector<std::string> dtypes;
  std::vector<Shape> shapes;
};

struct Comparison {
  OutputTypes reference;
  OutputTypes target;
  /// One for each output, if dtypes and shapes match.
  std::vector<OutputDifference> differences;
  /// The first t at which every output is close for its dtype.
  std::optional<int> tightest;

  bool dtypes_match() const { return reference.dtypes == target.dtypes; }
  bool shapes_match() const { return reference.shapes == target.shapes; }
  bool equal() const;
  bool passes_at(int t) const { return tightest && *tightest <= t; }
  /// Why it does not pass at t. Of several outputs that are not close, it names the one that differs most.
  std::string describe_failure(int t) const;
};

Comparison compare_outputs(const Outputs& reference, const Outputs& target);
/// Why nothing can be held to these outputs, or "": a NaN is close to nothing, and no values prove nothing.
std::string why_unusable(const Outputs& outputs);

}  // namespace convrig::models

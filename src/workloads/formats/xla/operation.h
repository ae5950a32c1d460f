#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/problem.h"

// XLA's convolution, as HLO and StableHLO both state it.
namespace convrig::formats::xla {

using Numbers = std::vector<int64_t>;

struct Shape {
  std::string type;
  Numbers sizes;
  size_t innermost = 0;  ///< The dimension that is contiguous in memory.
};

/// Each list has a value for each axis, or is empty for the defaults.
struct Window {
  Numbers size, stride, low, high, lhs_dilate, rhs_dilate;
};

struct Operation {
  std::array<Shape, 3> shapes;        ///< Of LHS, RHS and the result. In a custom call, of x, w and y.
  std::array<std::string, 3> labels;  ///< Likewise: "b01f", "01io", "b01f".
  Window window;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  bool has_reversed_filter = false;  ///< RHS is the result of a `reverse`.
};

/// The layer of a call to cuDNN or MIOpen, whose window and labels describe the forward pass. Throws a Refusal.
Problem problem_of_call(const Operation& operation, Direction dir);

/// A plain convolution has no direction: a gradient is another forward convolution. This tells them apart, partly by
/// the forward ones that came before.
class Gradients {
 public:
  /// Throws a Refusal.
  Problem problem_of(const Operation& operation);

 private:
  std::set<std::string> forward_layers_;  ///< Each with its filter's labels.
};

}  // namespace convrig::formats::xla

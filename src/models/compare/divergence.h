#pragma once

#include <optional>

#include "models/compare/fingerprint.h"

namespace convrig::models {

struct LayerJudging {
  int tolerance = 0;
  /// The target may round float32 operands to TF32, which has float16's digits.
  bool tf32 = false;
  /// Then the search is for the likeliest start, even if no layer is beyond the tolerance.
  bool outputs_are_wrong = false;
};

struct Divergence {
  Layer layer;  ///< The target's.
  double distance = 0;
};

struct LayerFindings {
  /// Where the target first leaves the reference.
  std::optional<Divergence> first;
  /// A layer that differs, and may be right on both sides: it draws random numbers, or holds integers that follow
  /// rounding differences, such as an argmax between near ties. What comes after it cannot be compared.
  std::optional<Layer> undecided;
  /// The first layer that is beyond its own dtype's limit, and within that of a coarser layer before it.
  std::optional<Divergence> excused;
  int64_t compared = 0;
};

LayerFindings find_divergence(const Layers& reference, const Layers& target, const LayerJudging& judging);

}  // namespace convrig::models

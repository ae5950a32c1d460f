#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "models/samples/input_plan.h"
#include "models/samples/numpy_random.h"

namespace convrig::models {

/// For some tensors, by name, the state from which their values are drawn.
using RandomStates = std::map<std::string, NumpyRandom::State>;

/// A sample's inputs: a recipe that gives the same bytes each time.
struct Inputs {
  std::vector<InputPlan> plans;
  uint32_t seed = 0;
  RandomStates states;
};

struct GeneratedInputs {
  Checksum checksum;
  /// The first tensor with values that came out NaN or infinite, if any. GraphNet replaces those by the device's own
  /// random numbers; we by a second stream, the same everywhere.
  std::string with_stand_ins;
};

/// Hands `take` the bytes of every tensor in turn, a piece at a time, so that no model need fit in our memory.
GeneratedInputs generate_inputs(const Inputs& inputs, const std::function<void(std::string_view)>& take);

}  // namespace convrig::models

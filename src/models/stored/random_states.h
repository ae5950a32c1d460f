#pragma once

#include "models/samples/input_stream.h"

namespace convrig::models {

/// The file in `folder` that holds the states for this sample, or for the model from which it was cut.
fs::path random_states_file(const fs::path& folder, const SamplePath& sample);
/// Reads a pickled dict of np.random.get_state() by tensor name, without running any of it. Throws a Refusal.
RandomStates read_random_states(const fs::path& file);

}  // namespace convrig::models

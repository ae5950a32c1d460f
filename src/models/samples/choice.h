#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/selection.h"
#include "models/samples/sample.h"

namespace convrig::models {

/// The flags that say which samples to run.
struct SampleChoice {
  std::string model_path;
  std::string allow_list;
  std::optional<Shard> shard;
};

/// Those of `all` that the allow list and the shard leave. Reports each line of the list that names no sample. Throws
/// an Error if the list cannot be read or leaves nothing.
std::vector<SamplePath> choose_samples(std::vector<SamplePath> all, const SampleChoice& choice, Messages& messages);

}  // namespace convrig::models

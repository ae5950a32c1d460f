#pragma once

#include <string>
#include <string_view>

#include "models/worker/model_run.h"
#include "support/names.h"

namespace convrig::models {

enum class ReferenceState { writing, failed, complete };

/// NAME.manifest.json, which ties a reference's files to each other, to the sample and to its inputs.
struct Manifest {
  ReferenceState state = ReferenceState::writing;
  std::string key;
  std::string path;  ///< Where the sample was, on the machine that made the reference.
  RunSettings settings;
  Environment environment;
  Traits traits;

  /// Checksums. Those of what does not exist are empty.
  std::string sample;
  std::string random_states;
  std::string inputs;
  std::string log;
  std::string outputs;
  std::string layers;
  std::string scaled;
};

std::string manifest_text(const Manifest& manifest);
/// Throws a Refusal, also for a version that is newer than this program.
Manifest manifest_from_text(std::string_view text);

}  // namespace convrig::models

template <>
inline constexpr auto convrig::kNames<convrig::models::ReferenceState> =
    std::to_array<std::string_view>({"writing", "failed", "complete"});

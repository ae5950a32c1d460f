#pragma once

#include <convrig/plugin.h>

#include <optional>

#include "backends/cudnn/library.h"

namespace convrig::backends::cudnn {

/// An engine with its knobs set: what a plan is built from.
struct Configuration {
  std::string name;  ///< As cuDNN's frontend spells it: "eng28_k2=1_k3=0".
  Descriptor descriptor;
  bool writes_floats_for_integers = false;  ///< Its result must be converted afterwards.
  uint32_t flags = 0;                       ///< For its listing, from cuDNN's notes on the engine.
};

/// Those of heuristics A and FALLBACK, in their order and each once; with `exhaustive`, then those of heuristic B, and
/// one for each other engine that accepts the problem. Engines that would compute in less than the dtype are left out.
/// Throws a Failure if there is none.
std::vector<Configuration> configurations_of(const convrig_problem& problem, cudnnHandle_t handle, bool exhaustive);

/// The one of this name, whether a heuristic offers it or not. Nothing if cuDNN declines it, and for i8.
std::optional<Configuration> configuration_named(const convrig_problem& problem, cudnnHandle_t handle,
                                                 const char* name);

}  // namespace convrig::backends::cudnn

#pragma once

#include "harness/check/arena.h"
#include "harness/devices/device.h"
#include "harness/runners/python/layer.h"
#include "harness/runners/python/pool.h"
#include "harness/runners/runner.h"

namespace convrig::runners::python {

/// What every problem's trial on one device uses.
struct TrialContext {
  check::Arena& arena;
  /// Adds what a worker needs to open the arena's block that holds this address, and returns the block's start.
  std::function<const char*(const void*, Record&)> describe_block;
  Settings settings;
  devices::SamplingPolicy policy;
  int64_t flush_bytes = 0;  ///< How much to read between calls; 0 for a warm cache.
  Result blank;
};

/// Checks and times each pool's kernel on the layer. Throws check::OutOfMemory if the tensors don't fit.
std::vector<Result> try_layer(const TrialContext& context, const Problem& problem, const Layer& layer,
                              std::span<Pool> pools);

}  // namespace convrig::runners::python

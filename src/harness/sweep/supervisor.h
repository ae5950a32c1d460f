#pragma once

#include <functional>

#include "harness/sweep/device_runners.h"
#include "results/compare/baseline.h"
#include "results/store/store.h"

namespace convrig::sweep {

/// What is known once the devices are open.
struct SweepStart {
  std::vector<Setup> setups;  ///< Of every device.
  std::vector<bool> stored;   ///< For each problem, whether the store leaves nothing to run.

  report::Lineup lineup() const;
  /// The lines that open a run: each device and library, and how much comes from the store.
  std::vector<std::string> describe(const std::string& store) const;
};

struct Sweep {
  const Workload& workload;
  std::vector<DevicePlan> devices;
  runners::Settings settings;
  store::Store* store = nullptr;
  std::function<void(const SweepStart&)> begin;
  /// Gets the outcomes in the workload's order, each once it is in the store. Called from any thread, but one at a
  /// time.
  std::function<void(const Outcome&, bool is_new)> show;
};

/// Runs each problem that the store lacks on whichever device is free. It stops early if the process is interrupted. A
/// device that fails leaves its problems to the others; the failure of the last one, or of the store, is thrown. In
/// every case, all that was finished has been shown.
void supervise(const Sweep& sweep, Messages& messages);

}  // namespace convrig::sweep

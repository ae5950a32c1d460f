#pragma once

#include <functional>
#include <memory>

#include "harness/runners/platform.h"
#include "harness/runners/runner.h"

namespace convrig::runners::python {

struct Options {
  std::string python;  ///< The value of --python.
  /// The most processes for one kernel. Without it, what the machine and the workload warrant.
  std::optional<int64_t> workers;
  int64_t problems = 1;  ///< About how many this runner will get.
  int runners = 1;       ///< How many runners share the host.
  std::function<void(const std::string&)> warn;
};

/// The layer as PyTorch itself runs it, on our data and judged by our reference.
std::unique_ptr<Runner> make_runner(Platform platform, int index, const Settings& settings, const Options& options);

}  // namespace convrig::runners::python

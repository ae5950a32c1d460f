#pragma once

#include <fnmatch.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "core/setup.h"

namespace convrig::runners {

/// What `run` asks of every runner.
struct Settings {
  std::string kernel = "all";  ///< "all", "default", or a name or shell pattern.
  bool verify = true;
  bool exhaustive = false;
  CacheMode cache = CacheMode::warm;
  std::optional<std::chrono::duration<double>> timeout;  ///< Without it, the runner's own default.
  /// Only a fast exact kernel is of use, so no time goes into close ones, or into those that cuDNN ranks low.
  bool tuning = false;
};

/// Whether --kernel's value, as "all", a name or a shell pattern, takes in this kernel.
inline bool is_chosen(const Settings& settings, const std::string& kernel) {
  const std::string& choice = settings.kernel;
  return choice == "all" || choice == kernel || ::fnmatch(choice.c_str(), kernel.c_str(), 0) == 0;
}

/// A problem goes in and finished rows come out. A runner serves one device, and is used by the thread that made it.
/// Its constructor throws an Error that names the cure if it cannot work here.
class Runner {
 public:
  virtual ~Runner() = default;

  /// One for each back end that it serves.
  virtual std::vector<Setup> setups() const = 0;
  /// How many problems it likes to be told of ahead of time.
  virtual size_t lookahead() const { return 0; }
  /// This problem will be run after those announced before it, and only on these of its back ends.
  virtual void announce(const Problem& /*problem*/, const std::vector<std::string>& /*backends*/) {}
  /// At least one result for each back end. A kernel's failure is a result, not an exception.
  /// The caller sets `is_best`. Throws process::Interrupted if a signal comes first.
  virtual std::vector<Result> run(const Problem& problem) = 0;
};

}  // namespace convrig::runners

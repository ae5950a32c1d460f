#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/result.h"

namespace convrig::runners::amd {

/// What MIOpenDriver said about one direction.
struct DriverReport {
  std::string solver;     ///< Or the algorithm, from a driver that names no solver.
  std::string solver_id;  ///< Empty if it names no solver.
  std::optional<double> ms;
  std::optional<int64_t> bytes_written;  ///< By a forward pass.
  std::string failed_check;              ///< What its own check said, if that failed.
  /// The convolution or its set-up failed, and any verdict that followed means nothing.
  bool failed_to_run = false;
  /// The line that says MIOpen has nothing for this problem.
  std::string refusal;
};

/// A solver that applies to the problem.
struct ListedSolver {
  std::string name;
  /// Find's own time for it. That is good for ranking only: some versions divide by the wrong number of runs.
  std::optional<double> find_ms;
};

/// Reads the driver's stdout and stderr. Lines about other directions, and unknown ones, are skipped.
DriverReport read_driver_output(const std::vector<std::string>& lines, Direction dir);
/// Reads what Find logs at level 6.
std::vector<ListedSolver> read_find_log(const std::vector<std::string>& lines);

}  // namespace convrig::runners::amd

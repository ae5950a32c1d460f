#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/result.h"

namespace convrig::runners::amd {

/// What MIOpenDriver said about one direction.
struct DriverReport {
  std::string solver;  ///< Or the algorithm, from a driver that names no solver.
  std::optional<double> ms;
  Verdict verdict = Verdict::unchecked;
  std::string verdict_line;
  /// The convolution or its set-up failed, and any verdict that followed means nothing.
  bool failed_to_run = false;
  /// The line that says MIOpen has nothing for this problem.
  std::string refusal;
  /// The solvers that immediate mode listed.
  std::vector<std::string> listed;
};

/// Reads the driver's stdout and stderr. Lines about other directions, and unknown ones, are skipped.
DriverReport read_driver_output(const std::vector<std::string>& lines, Direction dir);

}  // namespace convrig::runners::amd

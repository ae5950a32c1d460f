#pragma once

#include <functional>

#include "core/workload.h"
#include "support/messages.h"

namespace convrig::capture {

struct ProgramRequest {
  std::vector<std::string> words;
  std::string python;  ///< The value of --python.
  std::optional<double> duration_s;
  bool verbose = false;
  std::string output_path;
  /// Writes the workload to that path. A file is also written now and then while the program runs.
  std::function<void(const Workload&, Messages&)> write;
};

/// Runs the program with the hook in each of its Python processes, and with our stdin, stdout and stderr; then writes
/// what was seen. Returns the program's exit status, or 0 if the duration stopped it. If a signal that was meant for us
/// too ended the program, it ends us as well. Throws if the program cannot be started.
int capture_program(const ProgramRequest& request, Messages& messages);

}  // namespace convrig::capture

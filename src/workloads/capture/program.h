#pragma once

#include <functional>

#include "core/workload.h"
#include "support/messages.h"
#include "support/process/child.h"
#include "workloads/capture/journal.h"

namespace convrig::capture {

struct ProgramRequest {
  std::vector<std::string> words;
  std::string python;  ///< The value of --python.
  std::optional<double> duration_s;
  bool verbose = false;
  std::string output_path;
  /// Writes the workload to that path. A file is also written now and then while the program runs.
  std::function<void(const Workload&, Messages&)> write;
  /// Gets each problem's record if the last write fails.
  Messages::Sink rescue;
  bool fused = false;
  bool for_tuning = false;  ///< Also note each call's CallSettings, which slows it a little more.
};

/// Runs the program with the hook in each of its Python processes, and with our stdin, stdout and stderr; then writes
/// what was seen. The exit code is the program's, or 0 if the duration stopped it. The signal is given only if it was
/// meant for us too. Throws if the program cannot be started.
process::Ending capture_program(const ProgramRequest& request, Messages& messages);

struct ProgramRun {
  process::Ending ending;
  std::vector<Journal> journals;
};

/// The same, and gives what each process saw. The request need not have a `write`.
ProgramRun observe_program(const ProgramRequest& request, Messages& messages);

/// The same, but each process routes its convolutions by the plan.json in the folder, and counts none.
process::Ending run_with_plan(const std::vector<std::string>& words, const JournalFolder& folder, bool check,
                              Messages& messages);

}  // namespace convrig::capture

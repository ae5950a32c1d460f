#pragma once

#include "runtime/plan/tally.h"
#include "support/messages.h"
#include "support/process/child.h"

namespace convrig::api {

struct ApplyRequest {
  std::string plan_path;
  std::vector<std::string> program;
  bool check = false;
};

struct Applied {
  process::Ending ending;  ///< As capture::capture_program gives it.
  plan::Totals totals;
  /// Why no Python process could route at all, or nothing.
  std::string obstacle;
};

/// Runs the program with the plan's kernels. Throws an Error before it starts if the plan cannot be read.
Applied apply(const ApplyRequest& request, Messages& messages);

}  // namespace convrig::api

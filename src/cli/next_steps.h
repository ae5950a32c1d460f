#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/sources.h"
#include "harness/shrink/shrinking.h"
#include "harness/sweep/device_runners.h"
#include "results/compare/runs.h"

namespace convrig::cli {

/// Notes which kernels were wrong or failed, and at the end says what to run about them.
class NextSteps {
 public:
  void add(const Outcome& outcome);
  /// `result_files` hold all that was added. Without any, the command is for the first failure alone.
  void say(const std::vector<std::string>& result_files, const api::Sources& sources, const sweep::Request& request,
           Messages& messages) const;

 private:
  std::string shrink_command(const std::vector<std::string>& result_files, const api::Sources& sources,
                             sweep::Request request) const;

  std::optional<shrink::Failure> first_;
  bool any_fused_ = false;
  bool any_timeout_ = false;
  bool any_shortage_ = false;
};

/// The same for results that were read from `paths`, which do not tell where a plug-in is.
void say_next_steps(const std::vector<report::Run>& runs, std::vector<std::string> paths, Messages& messages);

}  // namespace convrig::cli

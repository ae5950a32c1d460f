#pragma once

#include <map>
#include <string>

#include "core/result.h"

namespace convrig::report {

/// A failure, shrunk.
struct BugReport {
  Problem first;
  Result first_result;
  Problem smallest;
  Result result;
  std::map<std::string, std::string> details;  ///< Of the device and back end.
  int64_t trials = 0;
  bool finished = false;  ///< The search was not interrupted.
  /// How often the smallest problem was run again, and how many of those runs failed alike.
  int repeats = 0;
  int repeats_failed = 0;
  std::string run_options;  ///< What `convrig run` needs to try this kernel, quoted for a shell.
};

/// Markdown to paste into a library's bug tracker; or, `as_rows`, each smallest problem's result as a line of JSON.
std::string write_bug_reports(const std::vector<BugReport>& bugs, bool as_rows);

}  // namespace convrig::report

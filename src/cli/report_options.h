#pragma once

#include "cli/options.h"
#include "results/report/report.h"

namespace convrig::cli {

/// --format and -o, for `report` and `compare`.
class ReportOptions {
 public:
  void declare(Options& options);
  /// Throws an Error if the options name no format, or if the output is one of the inputs.
  report::ReportFormat format(const std::vector<std::string>& inputs) const;
  bool colour() const;
  /// Whether the report goes to a file, so that the terminal is free for a summary.
  const std::string& path() const { return path_; }
  bool to_file() const { return !path_.empty() && path_ != "-" && !path_.starts_with("/dev/"); }
  void write(std::string_view text) const;

 private:
  std::optional<report::ReportFormat> format_;
  std::string path_;
};

}  // namespace convrig::cli

#pragma once

#include "cli/options.h"
#include "workloads/formats/format.h"

namespace convrig::cli {

/// --from, and the options of single readers.
void declare_read_options(Options& options, formats::ReadOptions& read);

/// --to, -o and the options of single writers, for every command that writes a workload.
class OutputOptions {
 public:
  /// `on_stdout` names the format that is written when neither --to nor -o decides.
  explicit OutputOptions(std::string_view on_stdout) : on_stdout_(on_stdout) {}

  void declare(Options& options);
  /// Throws an Error if the options name no format; call it before slow work.
  const formats::Format& format() const { return formats::output_format(to_, path_, on_stdout_); }
  const std::string& path() const { return path_; }
  /// Returns how many problems were written.
  int64_t write(const Workload& workload, Messages& messages) const;
  /// The same options for another file.
  OutputOptions at(std::string path) const;
  /// Stands in for --to where that was not given.
  void default_to(std::string_view name) {
    if (to_.empty()) to_ = name;
  }

 private:
  std::string_view on_stdout_;
  std::string to_;
  std::string path_;
  formats::WriteOptions write_;
};

}  // namespace convrig::cli

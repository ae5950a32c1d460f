#pragma once

#include "cli/options.h"
#include "core/selection.h"
#include "workloads/formats/read_context.h"
#include "workloads/zoo/grid.h"

namespace convrig::cli {

/// The sources and selection flags, the same in every command that takes a source.
class SourceOptions {
 public:
  void declare(Options& options);
  /// Throws an Error if a source cannot be read, or if nothing is selected. Only a shard may be empty.
  Workload load(Messages& messages) const;
  /// The value of --python.
  const std::string& python() const { return python_; }

  /// The sources as they were given, without --cmd.
  const std::vector<std::string>& named() const { return sources_; }

 private:
  void declare_selection(Options& options);
  void read_source(const std::string& source, formats::ReadContext& reading) const;

  std::vector<std::string> sources_;
  std::vector<std::string> commands_;
  std::string python_;
  int64_t random_count_ = 0;
  std::optional<int64_t> seed_;
  formats::ReadOptions read_;
  zoo::Grid grid_;
  Selection selection_;
};

}  // namespace convrig::cli

#pragma once

#include <string>
#include <vector>

#include "models/results/model_result.h"
#include "results/report/report.h"
#include "results/store/contents.h"
#include "support/io/input.h"

namespace convrig::report {

/// Gathers whole models' results into sets: one for each file, and for each back end and device of a store.
class ModelCollector {
 public:
  /// Keeps only results in whose framework, compiler, version or hardware each word of `only` occurs. Logs are judged
  /// at `tolerance`; other results keep the verdicts that `target` gave them.
  ModelCollector(std::vector<std::string> only, std::optional<int> tolerance, Messages& messages)
      : only_(std::move(only)), tolerance_(tolerance), messages_(messages) {}

  void add_store(const std::string& path, const store::Contents& contents);
  /// False, with the input unread, if it holds no whole model's result.
  bool add_file(Input& input);
  const std::vector<models::ModelSet>& sets() const { return sets_; }

 private:
  void add(const std::string& set, models::ModelResult result);

  std::vector<std::string> only_;
  std::optional<int> tolerance_;
  Messages& messages_;
  std::vector<models::ModelSet> sets_;
};

std::string write_model_report(const std::vector<models::ModelSet>& sets, const models::ScoreOptions& options,
                               ReportFormat format, bool colour);
/// As `target` would have exited.
ExitCode exit_code_of(const std::vector<models::ModelSet>& sets);

}  // namespace convrig::report

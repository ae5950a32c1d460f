#include "cli/compare.h"

#include <algorithm>

#include "api/results_source.h"
#include "cli/report_options.h"

namespace convrig::cli {
namespace {

class Compare final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { paths_.push_back(path); },
        "Two, before and after: stores, run's JSON Lines or CSV, or traces or logs with times");
    options.value(
        "--by", "default|best",
        [this](const std::string& text) { options_.by = parse_named<report::CompareBy>(text, "--by"); },
        "Compare the library's default kernels, or the fastest (default: default)");
    options.value(
        "--threshold", "PERCENT",
        [this](const std::string& text) { options_.threshold = report::parse_threshold(text); },
        fmt::format("Times this close are the same (default: {:g})", 100 * report::kDefaultThreshold));
    options.each(
        "--only-a", "TEXT", [this](const std::string& word) { only_a_.push_back(word); },
        "Of A, keep the results of this back end, device, library or cache mode");
    options.each(
        "--only-b", "TEXT", [this](const std::string& word) { only_b_.push_back(word); }, "The same for B");
    output_.declare(options);
    options.flag("--all", every_problem_, "List the problems that did not change, too");
  }

  int run(Messages& messages) override {
    if (paths_.size() != 2)
      throw Error(
          "name two results to compare, A and B; for two back ends in one file, name it twice, with --only-a and "
          "--only-b");
    const report::ReportFormat format = output_.format(paths_);
    const std::vector<report::Run> a = report::split_by_backend(load_runs({paths_[0]}, only_a_, messages));
    const std::vector<report::Run> b = report::split_by_backend(load_runs({paths_[1]}, only_b_, messages));
    const std::vector<report::Comparison> comparisons = report::compare_files(a, b, options_, messages);
    output_.write(report::write_comparison(comparisons, format, every_problem_, output_.colour()));
    if (output_.to_file() || format == report::ReportFormat::csv || format == report::ReportFormat::jsonl) {
      for (const report::Comparison& comparison : comparisons) messages.say(report::one_line_summary(comparison));
    }
    const bool regressed =
        std::any_of(comparisons.begin(), comparisons.end(), std::mem_fn(&report::Comparison::has_regression));
    return static_cast<int>(regressed ? ExitCode::wrong : messages.exit_code());
  }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> only_a_;
  std::vector<std::string> only_b_;
  report::CompareOptions options_;
  ReportOptions output_;
  bool every_problem_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare() { return std::make_unique<Compare>(); }

}  // namespace convrig::cli

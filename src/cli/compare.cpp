#include "api/compare.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/next_steps.h"
#include "cli/report_options.h"

namespace convrig::cli {
namespace {

class Compare final : public Command {
 public:
  void declare(Options& options) override {
    options.each(
        "RESULTS", "", [this](const std::string& path) { paths_.push_back(path); },
        "Two of them, A (before) and B (after): stores, run's JSON Lines or CSV, or traces or logs with times");
    options.value(
        "--by", "default|best",
        [this](const std::string& text) { request_.options.by = parse_named<report::CompareBy>(text, "--by"); },
        "Compare the library's default kernels, or the fastest (default: default)");
    options.value(
        "--threshold", "PERCENT",
        [this](const std::string& text) { request_.options.threshold = report::parse_threshold(text); },
        fmt::format("Times that differ by less count as the same (default: {:g})", 100 * report::kDefaultThreshold));
    options.heading("Where a file holds several runs");
    options.each(
        "--only-a", "TEXT", [this](const std::string& word) { request_.only_a.push_back(word); },
        "Of A, keep the results of this back end, device, library or cache mode");
    options.each(
        "--only-b", "TEXT", [this](const std::string& word) { request_.only_b.push_back(word); }, "The same for B");
    output_.declare(options);
    options.flag("--all", every_problem_, "List the problems that did not change, too");
  }

  int run(Messages& messages) override {
    if (paths_.size() != 2)
      throw Error(
          "name two results to compare, A and B; for two back ends in one file, name it twice, with --only-a and "
          "--only-b");
    const report::ReportFormat format = output_.format(paths_);
    request_.a = paths_[0];
    request_.b = paths_[1];
    const auto [a, b, comparisons] = api::compare(request_, messages);
    output_.write(report::write_comparison(comparisons, format, every_problem_, output_.colour()));
    if (output_.to_file() || format == report::ReportFormat::csv || format == report::ReportFormat::jsonl) {
      for (const report::Comparison& comparison : comparisons) messages.say(report::one_line_summary(comparison));
    }
    const bool regressed =
        std::any_of(comparisons.begin(), comparisons.end(), std::mem_fn(&report::Comparison::has_regression));
    if (regressed) say_next_steps(*b, {request_.b}, messages);
    const auto has_noisy_rows = [](const report::Comparison& one) { return one.count(report::Change::noisy) > 0; };
    if (std::ranges::any_of(comparisons, has_noisy_rows))
      messages.say(
          "to settle noisy rows: save several runs of each side with --format jsonl, in a folder for each side, and "
          "compare the folders");
    return static_cast<int>(regressed ? ExitCode::wrong : messages.exit_code());
  }

 private:
  std::vector<std::string> paths_;
  api::CompareRequest request_;
  ReportOptions output_;
  bool every_problem_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare() { return std::make_unique<Compare>(); }

}  // namespace convrig::cli

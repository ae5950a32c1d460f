#include "results/report/report.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "results/report/comparison_findings.h"
#include "results/report/comparison_view.h"
#include "results/report/findings.h"
#include "results/report/live/printer.h"
#include "results/report/page/page.h"
#include "results/report/run_view.h"
#include "results/report/view_text.h"
#include "support/csv_text.h"
#include "support/terminal.h"

namespace convrig::report {
namespace {

std::string print_outcomes(std::span<const Run> runs, ResultFormat format, bool colour) {
  TableLayout layout{.lineup = runs.front().lineup(), .colour = colour};  // Only a table has a use for it, and one run.
  for (const Run& run : runs) {
    for (const Outcome& outcome : run.outcomes) layout.entries.push_back(outcome.entry);
  }
  const std::unique_ptr<Printer> printer = make_printer(format, layout);
  std::string text = printer->begin();
  for (const Run& run : runs) {
    for (const Outcome& outcome : run.outcomes) text += printer->add(outcome);
  }
  return text + printer->end();
}

// Each run has its own table, since their times do not add up.
std::string print_table(const Run& run, ReportFormat format, bool with_heading, bool colour) {
  if (format == ReportFormat::md) {
    return (with_heading ? fmt::format("### {}\n\n", markdown_text(describe(run))) : "") +
           print_outcomes({&run, 1}, ResultFormat::md, false);
  }
  std::string text = (with_heading ? paragraph("", printable(describe(run))) : "") +
                     print_outcomes({&run, 1}, ResultFormat::table, colour);
  return format == ReportFormat::text ? text + to_terminal(View{.findings = find_out(run)}, colour) : text;
}

template <typename Item, typename Make>
auto each_as(const std::vector<Item>& items, Make make) {
  std::vector<decltype(make(items[0]))> made;
  std::transform(items.begin(), items.end(), std::back_inserter(made), make);
  return made;
}

std::string comparison_rows(const std::vector<Comparison>& comparisons, bool as_csv) {
  bool fused = false;
  for (const Comparison& comparison : comparisons) {
    for (const ComparedProblem& problem : comparison.problems) fused |= problem.entry().problem.is_fused();
  }
  std::vector<std::string_view> keys = problem_keys(fused);
  keys.insert(keys.end(), kComparisonKeys.begin(), kComparisonKeys.end());
  std::string text = as_csv ? join(keys, ",") + '\n' : "";
  for (const Comparison& comparison : comparisons) {
    for (const ComparedProblem& problem : comparison.problems) {
      text += as_csv ? csv_row(to_record(problem), keys) : to_json(to_record(problem)) + '\n';
    }
  }
  return text;
}

}  // namespace

ReportFormat choose_report_format(std::optional<ReportFormat> asked, std::string_view output_path) {
  if (asked) return *asked;
  const std::string extension = to_lower(std::filesystem::path(output_path).extension().string());
  if (extension.empty() || extension == ".txt" || extension == ".log") return ReportFormat::text;
  if (const auto format = find_named<ReportFormat>(extension == ".htm" ? "html" : extension.substr(1))) return *format;
  throw Error("the name {} does not tell which format to write; give --format", in_quotes(output_path));
}

std::string write_report(const std::vector<Run>& runs, ReportFormat format, bool colour) {
  if (format == ReportFormat::html) return to_page(each_as(runs, run_view));
  if (format == ReportFormat::csv) return print_outcomes(runs, ResultFormat::csv, false);
  if (format == ReportFormat::jsonl) return print_outcomes(runs, ResultFormat::jsonl, false);
  const bool with_heading = format == ReportFormat::text || runs.size() > 1;
  return join(each_as(runs, [&](const Run& run) { return print_table(run, format, with_heading, colour); }), "\n");
}

std::string write_comparison(const std::vector<Comparison>& comparisons, ReportFormat format, bool every_problem,
                             bool colour) {
  if (format == ReportFormat::html) return to_page(each_as(comparisons, comparison_view));
  if (format == ReportFormat::csv || format == ReportFormat::jsonl)
    return comparison_rows(comparisons, format == ReportFormat::csv);
  const auto summarise = [&](const Comparison& comparison) {
    const View view = comparison_summary(comparison, every_problem);
    return format == ReportFormat::md ? to_markdown(view) : to_terminal(view, colour);
  };
  return join(each_as(comparisons, summarise), "\n");
}

std::string one_line_summary(const Comparison& comparison) {
  return fmt::format("{}, {} broken, {}", counted(comparison.new_wrong_count(), "new wrong result"),
                     comparison.count(Change::broken), describe_shifts(comparison));
}

std::vector<std::string> describe_gaps(const std::vector<Run>& runs) {
  std::map<Status, int64_t> failures;
  int64_t without_kernel = 0;
  for (const Run& run : runs) {
    for (const Outcome& outcome : run.outcomes) {
      for (const Result& result : outcome.results) failures[result.status] += result.verdict != Verdict::wrong ? 1 : 0;
      without_kernel +=
          std::ranges::count(outcome.results, Status::unsupported, &Result::status) == std::ssize(outcome.results) ? 1
                                                                                                                   : 0;
    }
  }
  std::vector<std::string> gaps;
  for (const auto& [status, count] : failures) {
    if (status == Status::ok || status == Status::unsupported || count == 0) continue;
    gaps.push_back(fmt::format("{} with the status {}; 'convrig run' with --retry-failed tries again",
                               counted(count, "kernel"), name(status)));
  }
  if (without_kernel > 0)
    gaps.push_back(fmt::format("{} that every back end declined", counted(without_kernel, "problem")));
  if (std::ranges::any_of(runs, &Run::is_unfinished))
    gaps.emplace_back("the rest of a sweep that was not finished; its command does what is missing");
  return gaps;
}

bool holds_wrong_result(const std::vector<Run>& runs) {
  return std::any_of(runs.begin(), runs.end(), [](const Run& run) {
    return std::any_of(run.outcomes.begin(), run.outcomes.end(),
                       [](const Outcome& outcome) { return count_wrong(outcome) > 0; });
  });
}

}  // namespace convrig::report

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/compare/comparison.h"

// What `report` and `compare` write, in each format.
namespace convrig::report {

/// `text` is a table and the findings. The next four are `run`'s formats.
enum class ReportFormat { text, table, csv, jsonl, md, html };

/// The format asked for; without one, what the output's extension stands for, or else text.
ReportFormat choose_report_format(std::optional<ReportFormat> asked, std::string_view output_path);

std::string write_report(const std::vector<Run>& runs, ReportFormat format, bool colour);
/// The table and Markdown list only problems that changed or may have, unless `every_problem`.
std::string write_comparison(const std::vector<Comparison>& comparisons, ReportFormat format, bool every_problem,
                             bool colour);

/// What decides the exit code, for when the report itself is not on the terminal.
std::string one_line_summary(const Comparison& comparison);
/// What the runs left out, for which `run` itself would not have exited with 0.
std::vector<std::string> describe_gaps(const std::vector<Run>& runs);
bool holds_wrong_result(const std::vector<Run>& runs);

}  // namespace convrig::report

template <>
inline constexpr auto convrig::kNames<convrig::report::ReportFormat> =
    std::to_array<std::string_view>({"text", "table", "csv", "jsonl", "md", "html"});

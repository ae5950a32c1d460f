#include "results/report/bug_report.h"

#include <fmt/format.h>

#include "results/compare/runs.h"
#include "results/report/reproductions.h"
#include "results/report/view_text.h"

namespace convrig::report {
namespace {

std::string_view what_it_does(const Result& result) {
  if (result.verdict == Verdict::wrong) return "gives a wrong result";
  if (result.status == Status::timeout) return "hangs";
  return result.status == Status::crashed ? "crashes" : "fails";
}

// In words that someone who has never seen convrig can follow.
std::vector<std::pair<std::string, std::string>> problem_facts(const Problem& problem) {
  constexpr const char* kPasses[] = {"forward", "gradient of the input", "gradient of the filter"};
  const auto sizes = [](const std::vector<int64_t>& values) { return fmt::format("{}", fmt::join(values, "x")); };
  const auto tensor = [&](int64_t outer, int64_t channels, const std::vector<int64_t>& spatial, Layout layout) {
    return fmt::format("{}x{}x{}, stored as {}", outer, channels, sizes(spatial), name(layout));
  };
  const auto [outer, inner] = problem.transposed ? std::pair(problem.c, problem.k) : std::pair(problem.k, problem.c);
  return {{"Pass", fmt::format("{} of a {}{}D convolution in {}", kPasses[static_cast<size_t>(problem.dir)],
                               problem.transposed ? "transposed " : "", problem.rank(), name(problem.dtype))},
          {"Input", tensor(problem.n, problem.c, problem.along(&Axis::input), problem.layout)},
          {"Filter", tensor(outer, inner / problem.groups, problem.along(&Axis::filter), problem.filter_layout)},
          {"Output", tensor(problem.n, problem.k, problem.outputs(), problem.out_layout)},
          {"Stride, dilation, groups", fmt::format("{}, {}, {}", sizes(problem.along(&Axis::stride)),
                                                   sizes(problem.along(&Axis::dilation)), problem.groups)},
          {"Padding", fmt::format("{} before, {} after", sizes(problem.along(&Axis::pad_begin)),
                                  sizes(problem.along(&Axis::pad_end)))},
          {"Fused", describe(problem.epilogue)}};
}

std::string facts_table(const BugReport& bug) {
  auto facts = problem_facts(bug.smallest);
  facts.insert(facts.end(), {{"Kernel", bug.result.kernel},
                             {"Ran as", bug.result.ran_as},
                             {"Library", bug.result.library},
                             {"Device", bug.result.device}});
  for (const auto& [key, value] : bug.details) facts.emplace_back(key == "commit" ? "PyTorch's commit" : key, value);
  facts.emplace_back("Found by", "convrig " CONVRIG_VERSION);
  std::string table = "| | |\n|---|---|\n";
  for (const auto& [label, value] : facts) {
    if (!value.empty()) table += fmt::format("| {} | {} |\n", markdown_text(label), markdown_text(value));
  }
  return table;
}

std::string how_it_was_found(const BugReport& bug) {
  std::string text = bug.smallest == bug.first
                         ? fmt::format("No smaller problem failed in the same way, of {} tried.", bug.trials)
                         : fmt::format("Shrunk in {} from {}, where it said: {}.", counted(bug.trials, "trial"),
                                       describe(bug.first), bug.first_result.message);
  if (!bug.finished) text += " The search was interrupted, so a smaller problem may fail too.";
  if (bug.repeats > 0) text += fmt::format(" It failed alike in {} of {} more runs.", bug.repeats_failed, bug.repeats);
  return markdown_text(text);
}

std::string bug_as_markdown(const BugReport& bug) {
  const std::string title = fmt::format("{}: {} {} on {}", bug.result.library,
                                        bug.result.kernel.empty() ? "listing kernels" : bug.result.kernel,
                                        what_it_does(bug.result), describe(bug.smallest));
  std::string text =
      fmt::format("## {}\n\n{}\n{}\n{}\n\n### To reproduce\n", markdown_text(title),
                  markdown_block(printable(bug.result.message), "text"), facts_table(bug), how_it_was_found(bug));
  bool first = true;
  for (const auto& [tool, lines, remark] : reproductions(bug.smallest, bug.run_options)) {
    if (lines.empty()) continue;
    text += fmt::format("\n{}{}:\n\n{}", tool, remark.empty() ? "" : markdown_text(" (" + remark + ")").insert(0, " "),
                        markdown_block(lines, tool == "PyTorch" ? "python" : "sh"));
    if (std::exchange(first, false))
      text += "\nThe rest state the same problem to other tools, which choose their own kernel.\n";
  }
  return text;
}

}  // namespace

std::string write_bug_reports(const std::vector<BugReport>& bugs, bool as_rows) {
  std::string text;
  std::unordered_map<Problem, int64_t, ProblemHash> numbers;
  for (const BugReport& bug : bugs) {
    const int64_t number = numbers.try_emplace(bug.smallest, std::ssize(numbers) + 1).first->second;
    text += as_rows ? to_json(to_record(Outcome{.entry = {bug.smallest}, .number = number}, bug.result))
                    : bug_as_markdown(bug);
    text += '\n';
  }
  return text;
}

}  // namespace convrig::report

#include "harness/runners/amd/miopen/output.h"

#include <algorithm>

namespace convrig::runners::amd {
namespace {

// By direction.
constexpr std::string_view kRunNames[] = {"Forward", "Backward Data", "Backward Weights"};
constexpr std::string_view kCheckNames[] = {"Forward Convolution ", "Backward Convolution Data ",
                                            "Backward Convolution Weights "};

constexpr std::string_view kRefusals[] = {"No suitable algorithm was found",
                                          "cannot be executed due to incorrect params",
                                          "Backward Convolution is not supported",
                                          "Invalid Base Input Argument",
                                          "Not Found",
                                          "Invalid value of MIOPEN_DEBUG_FIND_ONLY_SOLVER"};

// "5, Solution: 110/Name", or just "5".
void read_solver(std::string_view text, DriverReport& report) {
  const std::string_view solution = text_after(text, "Solution:").value_or("");
  const std::string_view solver = text_after(solution, "/").value_or("");
  if (!solver.empty() && solver != "UNKNOWN") {
    report.solver = solver;
    report.solver_id = solution.substr(0, solution.find('/'));
    return;
  }
  const std::string_view number = text.substr(0, text.find(','));
  constexpr std::pair<std::string_view, std::string_view> kAlgorithms[] = {
      {"0", "GEMM"}, {"1", "direct"}, {"2", "FFT"}, {"3", "Winograd"}, {"5", "implicit GEMM"}};
  report.solver = "algorithm " + std::string(number);
  for (const auto& [code, algorithm] : kAlgorithms) {
    if (number == code) report.solver = algorithm;
  }
}

void read_verdict(std::string_view text, DriverReport& report) {
  if (!to_lower(text).starts_with("failed")) return;
  // The largest double stands for "there was nothing to compare".
  if (contains(text, "1.79769e+308")) {
    report.failed_to_run = true;
  } else {
    report.failed_check = text;
  }
}

// "SOLVER: KERNELS: 0.013 < 3.4e+38", where the second time is the best so far.
void read_find_time(std::string_view text, std::vector<ListedSolver>& solvers) {
  text = text_after(text, "solution(current vs best):").value_or(text);
  const std::vector<std::string_view> words = split_words(text);
  if (words.size() < 4 || (words.end()[-2] != "<" && words.end()[-2] != ">=")) return;
  const auto ms = to_real(words.end()[-3]);
  for (ListedSolver& solver : solvers) {
    if (words.front() == solver.name + ':' && ms > 0) solver.find_ms = ms;
  }
}

}  // namespace

DriverReport read_driver_output(const std::vector<std::string>& lines, Direction dir) {
  const std::string_view run = kRunNames[static_cast<size_t>(dir)];
  const std::string algorithm_mark = fmt::format("MIOpen {} Conv. Algorithm:", run);
  const std::string time_mark = fmt::format("GPU Kernel Time {} Conv. Elapsed:", run);
  DriverReport report;
  // Another stream's unfinished line may stand before a mark.
  for (const std::string& line : lines) {
    const auto is_in_line = [&](std::string_view text) { return contains(line, text); };
    if (const auto algorithm = text_after(line, algorithm_mark)) {
      read_solver(*algorithm, report);
    } else if (const auto time = text_after(line, time_mark)) {
      report.ms = to_real(time->substr(0, time->find(' ')));
    } else if (const auto verdict = text_after(line, kCheckNames[static_cast<size_t>(dir)]);
               verdict && !is_in_line("not supported") && !is_in_line("cannot be executed")) {
      read_verdict(*verdict, report);
    } else if (const auto fields = split(text_after(line, "stats: fwd-conv").value_or(""), ','); fields.size() > 4) {
      // It ends in bytesWritten, GFLOPs, GB/s and timeMs.
      report.bytes_written = to_integer(trim(fields.end()[-4]));
    } else if (std::any_of(std::begin(kRefusals), std::end(kRefusals), is_in_line)) {
      if (report.refusal.empty()) report.refusal = line;
    } else if (contains(to_lower(line), "() failed, rc =")) {
      report.failed_to_run = true;
    }
  }
  return report;
}

std::vector<ListedSolver> read_find_log(const std::vector<std::string>& lines) {
  constexpr std::string_view kApplies = ": Success.";
  std::vector<ListedSolver> solvers;
  for (const std::string_view line : lines) {
    if (const auto text = text_after(line, "[EvaluateInvokers]")) read_find_time(*text, solvers);
    if (!line.ends_with(kApplies) || line == kApplies) continue;
    const std::string name(split_words(line.substr(0, line.size() - kApplies.size())).back());
    if (std::ranges::count(solvers, name, &ListedSolver::name) == 0) solvers.push_back({name});
  }
  return solvers;
}

}  // namespace convrig::runners::amd

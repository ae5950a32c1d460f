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
                                          "is not reported by the library",
                                          "solutions available: 0"};

// "5, Solution: 110/Name", or just "5".
std::string solver_in(std::string_view text) {
  const std::string_view solver = text_after(text, "/").value_or("");
  if (!solver.empty() && solver != "UNKNOWN") return std::string(solver);
  const std::string_view number = text.substr(0, text.find(','));
  constexpr std::pair<std::string_view, std::string_view> kAlgorithms[] = {
      {"0", "GEMM"}, {"1", "direct"}, {"2", "FFT"}, {"3", "Winograd"}, {"5", "implicit GEMM"}};
  for (const auto& [code, algorithm] : kAlgorithms) {
    if (number == code) return std::string(algorithm);
  }
  return "algorithm " + std::string(number);
}

void read_verdict(std::string_view text, DriverReport& report) {
  if (text.starts_with("Verifies") && report.verdict != Verdict::wrong) report.verdict = Verdict::passed;
  if (!to_lower(text).starts_with("failed")) return;
  // The largest double stands for "there was nothing to compare".
  if (contains(text, "1.79769e+308")) {
    report.failed_to_run = true;
  } else {
    report.verdict = Verdict::wrong;
    report.verdict_line = text;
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
      report.solver = solver_in(*algorithm);
    } else if (const auto time = text_after(line, time_mark)) {
      report.ms = to_real(time->substr(0, time->find(' ')));
    } else if (const auto verdict = text_after(line, kCheckNames[static_cast<size_t>(dir)]);
               verdict && !is_in_line("not supported") && !is_in_line("cannot be executed")) {
      read_verdict(*verdict, report);
    } else if (line.starts_with("- id:") && contains(line, "name:")) {
      report.listed.emplace_back(*text_after(line, "name:"));
    } else if (std::any_of(std::begin(kRefusals), std::end(kRefusals), is_in_line)) {
      if (report.refusal.empty()) report.refusal = line;
    } else if (contains(to_lower(line), "() failed, rc =")) {
      report.failed_to_run = true;
    }
  }
  return report;
}

}  // namespace convrig::runners::amd

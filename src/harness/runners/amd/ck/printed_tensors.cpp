#include "harness/runners/amd/ck/printed_tensors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/kernel_failure.h"
#include "harness/check/diagnosis.h"
#include "harness/check/host/ops.h"
#include "harness/check/reference.h"
#include "harness/check/verdict.h"

namespace convrig::runners::amd {
namespace {

// What stands before the colon, by direction and role.
constexpr std::string_view kTensorLabels[3][3] = {
    {"input", "weight", "device_output"}, {"in_device", "weight", "output"}, {"input", "weight (device)", "output"}};
constexpr std::string_view kOwnReferenceLabels[] = {"host_output", "in_host", "weight (host)"};

double longest_sum(const Problem& stated) {
  const int64_t terms = stated.dir == Direction::bwd_weight ? stated.output_elements() / stated.k
                        : stated.dir == Direction::fwd      ? stated.filter_elements() / stated.k
                                                            : stated.filter_elements() / stated.c;
  return static_cast<double>(terms);
}

// What is no finite number, such as "inf" or "-nan", becomes NaN.
std::vector<double> printed_values(std::string_view text, const Tensor& tensor) {
  std::vector<double> values;
  for (const std::string_view word : split(text, ',')) values.push_back(to_real(trim(word)).value_or(NAN));
  if (std::ssize(values) == tensor.elements()) return values;
  throw KernelFailure(Status::error,
                      fmt::format("ckProfiler printed {} of a tensor's {} values", values.size(), tensor.elements()));
}

// CK has no Winograd or FFT instance, so on integers only the rounding to a 16-bit result may err. Some builds truncate
// to bf16, and split-K rounds each partial sum.
float slack_of(const Problem& problem, double sum, float squares, int64_t splits) {
  if (problem.dtype != Dtype::f16 && problem.dtype != Dtype::bf16) return 0;
  const double half_ulp = problem.dtype == Dtype::f16 ? F16::kHalfUlp : Bf16::kHalfUlp;
  const double spread = std::sqrt(squares);
  const double largest = std::abs(sum) + (splits == 1 ? 0 : 4 * spread);
  if (largest * half_ulp <= 1) return 0;
  const double roundings = 2 * static_cast<double>(splits) - 1;
  return static_cast<float>(std::min(roundings * half_ulp * largest, check::close_limit(problem.dtype) * spread));
}

std::string fault_in(const Problem& problem, const Operands& operands, int64_t splits) {
  const Tensor& result = operands[result_role(problem.dir)];
  const auto outputs = static_cast<size_t>(result.elements());
  std::vector<double> sums(outputs);
  std::vector<float> squares(outputs);
  check::Expected expected{.sums = sums.data(), .squares = squares.data(), .count = result.elements()};
  check::HostOps ops;
  for (const check::Contraction& part : check::contractions_of(problem, operands)) ops.contract(part, expected);
  std::vector<float> slack(outputs);
  for (size_t i = 0; i < outputs; ++i) slack[i] = slack_of(problem, sums[i], squares[i], splits);
  expected.slack = slack.data();
  const check::Comparison comparison{result.data, result.element, expected, check::Rule::rounded};
  if (ops.inspect({.comparisons = {comparison}}).tallies.front().misses == 0) return "";
  return "wrong values: " + check::diagnose(ops, problem, result, comparison);
}

}  // namespace

bool integers_fit(const Problem& stated) {
  if (stated.dtype == Dtype::f8e4m3 || stated.dtype == Dtype::f8e5m2) return false;
  // A product has a mean of 1/4 and a deviation of 8.5, and an infinite sum would fail the check.
  constexpr double kLargestF16 = 65504;
  const double terms = longest_sum(stated);
  return stated.dtype != Dtype::f16 || terms / 4 + 8 * 8.5 * std::sqrt(terms) < kLargestF16;
}

bool is_small_enough_to_print(const Problem& stated) {
  // No sum of so few terms needs more than the six digits that are printed.
  constexpr int64_t kMostElements = 16384;
  // CK narrows an i8 result to 8 bits, which our reference does not.
  return stated.dtype != Dtype::i8 && integers_fit(stated) &&
         std::max({stated.input_elements(), stated.filter_elements(), stated.output_elements()}) <= kMostElements;
}

void PrintedTensors::sift(std::string& line) {
  const size_t colon = line.find(':');
  if (colon == std::string::npos) return;
  const std::string_view label = trim(std::string_view(line).substr(0, colon));
  const std::string_view values = trim(std::string_view(line).substr(colon + 1));
  // The lines that give the tensors' sizes have the same labels.
  if (values.starts_with("dim")) return;
  const auto dir = static_cast<size_t>(problem_.dir);
  if (label == kOwnReferenceLabels[dir]) return line.clear();
  const auto* found = std::ranges::find(kTensorLabels[dir], label);
  if (found == std::end(kTensorLabels[dir])) return;
  const auto number = static_cast<size_t>(std::ranges::find(texts_, values) - texts_.begin());
  if (number == texts_.size()) texts_.emplace_back(values);
  line = tensor_line(static_cast<size_t>(found - kTensorLabels[dir]), number);
}

std::optional<std::string> PrintedTensors::fault_of(const CkTrial& trial) const {
  if (trial.tensors.empty()) return std::nullopt;
  Operands operands = operands_of(problem_);
  std::array<std::vector<double>, 3> values;
  for (const Role role : {kX, kW, kY}) {
    const auto printed = trial.tensors.find(role);
    if (printed == trial.tensors.end() || printed->second >= texts_.size())
      throw KernelFailure(Status::error, "ckProfiler printed only some of its tensors");
    values[role] = printed_values(texts_[printed->second], operands[role]);
  }
  // Some builds print a bf16 as its 16 bits, which for any integer but 0 is a large number.
  const auto is_bits = [](double value) { return value > 255; };
  const bool has_bits =
      problem_.dtype == Dtype::bf16 && (std::ranges::any_of(values[check::a_role(problem_.dir)], is_bits) ||
                                        std::ranges::any_of(values[check::b_role(problem_.dir)], is_bits));
  std::array<std::vector<uint32_t>, 3> memory;
  for (const Role role : {kX, kW, kY}) {
    Tensor& tensor = operands[role];
    memory[role].resize(values[role].size());
    tensor.data = memory[role].data();
    for (size_t i = 0; i < values[role].size(); ++i) {
      const double printed = values[role][i];
      const float value = !has_bits                           ? static_cast<float>(printed)
                          : printed >= 0 && printed <= 0xFFFF ? Bf16::read(static_cast<uint16_t>(printed))
                                                              : NAN;
      // Other inputs have lost digits in print.
      if (role != result_role(problem_.dir) && !(std::abs(value) <= 5 && value == std::round(value)))
        return std::nullopt;
      store_value(tensor.data, tensor.element, static_cast<int64_t>(i), value);
    }
  }
  return fault_in(problem_, operands, trial.splits);
}

}  // namespace convrig::runners::amd

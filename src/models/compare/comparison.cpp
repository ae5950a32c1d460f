#include "models/compare/comparison.h"

#include <algorithm>
#include <cmath>

namespace convrig::models {
namespace {

constexpr size_t kComparedAtOnce = 4096;
constexpr int kNeverClose = kLoosestTolerance + 1;
constexpr double kRelativeFloor = 1e-8;  // What GraphNet adds to |reference| before it divides.

using BoundsTable = std::array<std::array<Bounds, kToleranceCount>, kTolerantTypes.size()>;

const BoundsTable& all_bounds() {
  static const BoundsTable table = [] {
    BoundsTable made;
    for (size_t family = 0; family < made.size(); ++family) {
      for (int i = 0; i < kToleranceCount; ++i)
        made[family][i] = bounds_at(kTightestTolerance + i, kTolerantTypes[family]);
    }
    return made;
  }();
  return table;
}

// A NaN stays, where std::max would drop it.
double larger_or_nan(double so_far, double value) { return value > so_far || std::isnan(value) ? value : so_far; }

void add_difference(double reference, double target, const BoundsTable& table, OutputDifference& found) {
  const double gap = std::abs(target - reference);
  const double relative = gap / (std::abs(reference) + kRelativeFloor);
  found.equal = false;
  found.max = larger_or_nan(found.max, gap);
  found.mean += gap;
  found.max_relative = larger_or_nan(found.max_relative, relative);
  found.mean_relative += relative;
  for (size_t family = 0; family < table.size(); ++family) {
    for (int& t = found.close_from[family]; t < kNeverClose; ++t) {
      const Bounds& bounds = table[family][t - kTightestTolerance];
      if (std::isfinite(gap) && gap <= bounds.atol + bounds.rtol * std::abs(reference)) break;
    }
  }
}

OutputDifference difference_of(const Tensor& reference, const Tensor& target) {
  OutputDifference found;
  found.close_from.fill(kTightestTolerance);
  const BoundsTable& table = all_bounds();
  const size_t total = value_count(reference.element, reference.bytes);
  std::vector<double> expected;
  std::vector<double> actual;
  for (size_t first = 0; first < total; first += kComparedAtOnce) {
    expected.resize(std::min(kComparedAtOnce, total - first));
    actual.resize(expected.size());
    read_values(reference.element, reference.bytes, first, expected);
    read_values(target.element, target.bytes, first, actual);
    for (size_t i = 0; i < expected.size(); ++i) {
      if (expected[i] != actual[i]) add_difference(expected[i], actual[i], table, found);
    }
  }
  // Large integers that differ can be the same double.
  if (reference.element == ScalarType::i64) found.equal = reference.bytes == target.bytes;
  found.mean /= static_cast<double>(std::max<size_t>(total, 1));
  found.mean_relative /= static_cast<double>(std::max<size_t>(total, 1));
  return found;
}

OutputTypes types_of(const Outputs& outputs) {
  OutputTypes types;
  for (const Tensor& output : outputs) {
    types.dtypes.emplace_back(output.python_type.empty() ? name(output.element) : output.python_type);
    types.shapes.push_back(output.shape);
  }
  return types;
}

int first_close_t(const OutputDifference& difference, std::string_view dtype) {
  for (size_t family = 0; family < kTolerantTypes.size(); ++family) {
    if (name(kTolerantTypes[family]) == dtype) return difference.close_from[family];
  }
  return difference.equal ? kTightestTolerance : kNeverClose;
}

bool holds_nan(const Tensor& tensor) {
  const size_t total = is_discrete(tensor.element) ? 0 : value_count(tensor.element, tensor.bytes);
  std::vector<double> values;
  for (size_t first = 0; first < total; first += kComparedAtOnce) {
    values.resize(std::min(kComparedAtOnce, total - first));
    read_values(tensor.element, tensor.bytes, first, values);
    if (std::any_of(values.begin(), values.end(), [](double value) { return std::isnan(value); })) return true;
  }
  return false;
}

}  // namespace

bool Comparison::equal() const {
  return tightest && std::all_of(differences.begin(), differences.end(),
                                 [](const OutputDifference& difference) { return difference.equal; });
}

std::string Comparison::describe_failure(int t) const {
  if (reference.dtypes.size() != target.dtypes.size()) {
    return fmt::format("it gave {}, and the reference has {}", counted(std::ssize(target.dtypes), "output"),
                       reference.dtypes.size());
  }
  for (size_t i = 0; i < reference.dtypes.size(); ++i) {
    if (reference.dtypes[i] != target.dtypes[i] || reference.shapes[i] != target.shapes[i]) {
      return fmt::format("output[{}] is {} {}, and the reference's is {} {}", i, target.dtypes[i],
                         describe(target.shapes[i]), reference.dtypes[i], describe(reference.shapes[i]));
    }
  }
  std::optional<size_t> worst;
  for (size_t i = 0; i < differences.size(); ++i) {
    if (first_close_t(differences[i], reference.dtypes[i]) <= t) continue;
    if (std::isnan(differences[i].max)) return fmt::format("output[{}] holds NaN", i);
    if (!worst || differences[i].max > differences[*worst].max) worst = i;
  }
  if (!worst) return "";
  const double most = differences[*worst].max;
  if (most == 0) return fmt::format("output[{}] differs in the last digits of large integers", *worst);
  return fmt::format("output[{}] differs by up to {:.3g}", *worst, most);
}

Comparison compare_outputs(const Outputs& reference, const Outputs& target) {
  Comparison comparison{.reference = types_of(reference), .target = types_of(target)};
  if (!comparison.dtypes_match() || !comparison.shapes_match()) return comparison;
  int tightest = kTightestTolerance;
  for (size_t i = 0; i < reference.size(); ++i) {
    comparison.differences.push_back(difference_of(reference[i], target[i]));
    tightest = std::max(tightest, first_close_t(comparison.differences.back(), comparison.reference.dtypes[i]));
  }
  if (tightest < kNeverClose) comparison.tightest = tightest;
  return comparison;
}

std::string why_unusable(const Outputs& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (holds_nan(outputs[i])) return fmt::format("output[{}] of the reference holds NaN, which nothing can match", i);
  }
  const bool empty =
      std::all_of(outputs.begin(), outputs.end(), [](const Tensor& output) { return output.bytes.empty(); });
  return empty ? "the reference's outputs hold no values" : "";
}

}  // namespace convrig::models

#include "harness/check/diagnosis.h"

#include <algorithm>

namespace convrig::check {
namespace {

constexpr size_t kExamples = 3;

// One of the coordinates by which people name an element, such as n or h.
struct Coordinate {
  std::string_view name;
  Dimension dimension;
  bool spans_groups = false;
  int64_t lowest = std::numeric_limits<int64_t>::max();
  int64_t highest = -1;
};

class MissMap {
 public:
  MissMap(const Problem& problem, const Tensor& result) : result_(result) {
    if (problem.dir == Direction::bwd_weight) {
      coordinates_ = {{"k", kOuter, true}, {"c", kChannel}, {"z", kDepth}, {"y", kHeight}, {"x", kWidth}};
    } else {
      const std::string_view channel = problem.dir == Direction::fwd ? "k" : "c";
      coordinates_ = {{"n", kOuter}, {channel, kChannel, true}, {"d", kDepth}, {"h", kHeight}, {"w", kWidth}};
    }
    if (problem.rank() == 2) coordinates_.erase(coordinates_.begin() + 2);
  }

  void add(int64_t offset, double value, std::optional<double> expected) {
    ++misses_;
    std::vector<std::string> parts;
    bool on_border = false;
    for (Coordinate& coordinate : coordinates_) {
      const int64_t at = index(offset, coordinate.dimension) +
                         (coordinate.spans_groups ? index(offset, kGroup) * result_.size[coordinate.dimension] : 0);
      coordinate.lowest = std::min(coordinate.lowest, at);
      coordinate.highest = std::max(coordinate.highest, at);
      const int64_t size = size_along(coordinate);
      on_border |= coordinate.dimension >= kDepth && size > 1 && (at == 0 || at == size - 1);
      if (examples_.size() < kExamples) parts.push_back(fmt::format("{}={}", coordinate.name, at));
    }
    all_on_border_ &= on_border;
    if (examples_.size() == kExamples) return;
    examples_.push_back(fmt::format("[{}] is {:.7g}{}", join(parts, " "), value,
                                    expected ? fmt::format(", not {:.7g}", *expected) : ""));
  }

  std::string describe(int64_t checked) const {
    std::vector<std::string> shared;
    bool within_one_border = false;
    for (const Coordinate& coordinate : coordinates_) {
      const int64_t last = size_along(coordinate) - 1;
      if (misses_ < 2 || last == 0 || 2 * (coordinate.highest - coordinate.lowest) > last) continue;
      if (coordinate.lowest < coordinate.highest) {
        shared.push_back(fmt::format("{}={}..{}", coordinate.name, coordinate.lowest, coordinate.highest));
        continue;
      }
      const bool is_border = coordinate.dimension >= kDepth && (coordinate.lowest == 0 || coordinate.lowest == last);
      within_one_border |= is_border;
      const std::string_view kind = is_border                        ? " (one border)"
                                    : coordinate.dimension >= kDepth ? ""
                                    : coordinate.name == "n"         ? " (one image)"
                                                                     : " (one channel)";
      shared.push_back(fmt::format("{}={}{}", coordinate.name, coordinate.lowest, kind));
    }
    std::string pattern = shared.empty() ? "" : ", all at " + join(shared, " and ");
    if (all_on_border_ && !within_one_border && !may_be_on_borders_by_chance()) pattern += ", all on the borders";
    return fmt::format("{} of {} elements{}; {}", misses_, checked, pattern, join(examples_, "; "));
  }

 private:
  // Eight of a 3x3 filter's nine taps are on its borders.
  bool may_be_on_borders_by_chance() const {
    double inside = 1;
    for (const Dimension d : {kDepth, kHeight, kWidth}) {
      if (result_.size[d] > 1) inside *= 1 - 2 / static_cast<double>(result_.size[d]);
    }
    return misses_ < 2 || inside < 0.25 || std::pow(1 - inside, static_cast<double>(misses_)) > 0.01;
  }

  // The tensor is dense, so each stride is a multiple of all smaller ones.
  int64_t index(int64_t offset, Dimension d) const { return offset / result_.stride[d] % result_.size[d]; }
  int64_t size_along(const Coordinate& c) const {
    return result_.size[c.dimension] * (c.spans_groups ? result_.size[kGroup] : 1);
  }

  const Tensor& result_;
  std::vector<Coordinate> coordinates_;
  std::vector<std::string> examples_;
  int64_t misses_ = 0;
  bool all_on_border_ = true;
};

template <typename T>
std::vector<T> downloaded(DeviceOps& ops, const T* data, int64_t first, int64_t count) {
  if (data == nullptr) return {};
  std::vector<T> values(static_cast<size_t>(count));
  ops.download(values.data(), data + first, count * static_cast<int64_t>(sizeof(T)));
  return values;
}

// Whether the result's i-th element is a miss. One function for all types and rules: this runs only after a failure.
bool is_miss(const Comparison& comparison, const char* result, int64_t i, double sum, float squares, float slack) {
  return with_type(comparison.element, [&](auto type) {
    using Type = decltype(type);
    return with_rule(comparison.rule, [&](auto rule) {
      const auto bits = reinterpret_cast<const typename Type::Bits*>(result)[i];
      return judge<Type, decltype(rule)::kValue>(comparison, bits, i, sum, squares, slack).misses > 0;
    });
  });
}

}  // namespace

std::string diagnose(DeviceOps& ops, const Problem& problem, const Tensor& result, const Comparison& comparison) {
  constexpr int64_t kChunk = 1 << 20;
  const Expected& expected = comparison.expected;
  const auto values = downloaded(ops, static_cast<const char*>(result.data), 0, result.bytes());
  MissMap map(problem, result);
  for (int64_t first = 0; first < expected.count; first += kChunk) {
    const int64_t count = std::min(kChunk, expected.count - first);
    const auto sums = downloaded(ops, expected.sums, first, count);
    const auto squares = downloaded(ops, expected.squares, first, count);
    const auto offsets = downloaded(ops, expected.offsets, first, count);
    const auto slack = downloaded(ops, expected.slack, first, count);
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      const int64_t offset = offsets.empty() ? first + static_cast<int64_t>(i) : offsets[i];
      const auto sum = sums.empty() ? std::nullopt : std::optional(sums[i]);
      if (is_miss(comparison, values.data(), offset, sum.value_or(0), squares.empty() ? 0 : squares[i],
                  slack.empty() ? 0 : slack[i])) {
        map.add(offset, load_value(values.data(), result.element, offset),
                sum ? std::optional(*sum * comparison.scale) : sum);
      }
    }
  }
  return map.describe(expected.count);
}

std::optional<double> common_factor(DeviceOps& ops, const Tensor& result, const Expected& expected) {
  constexpr int64_t kMostOutputs = 1 << 16;
  constexpr int kLeastOutputs = 16;
  constexpr double kNearlyAll = 0.9;
  const int64_t count = std::min(kMostOutputs, expected.count);
  const auto sums = downloaded(ops, expected.sums, 0, count);
  const auto offsets = downloaded(ops, expected.offsets, 0, count);
  const int64_t bytes = offsets.empty() ? size_of(result.element) * count : result.bytes();
  const auto values = downloaded(ops, static_cast<const char*>(result.data), 0, bytes);
  double sum_squares = 0;
  double error_squares = 0;
  double products = 0;
  int telling = 0;
  for (size_t i = 0; i < sums.size(); ++i) {
    const int64_t offset = offsets.empty() ? static_cast<int64_t>(i) : offsets[i];
    const double error = load_value(values.data(), result.element, offset) - sums[i];
    sum_squares += sums[i] * sums[i];
    error_squares += error * error;
    products += error * sums[i];
    telling += sums[i] != 0 ? 1 : 0;
  }
  if (telling < kLeastOutputs || !(products * products > kNearlyAll * sum_squares * error_squares)) return std::nullopt;
  return 1 + products / sum_squares;
}

}  // namespace convrig::check

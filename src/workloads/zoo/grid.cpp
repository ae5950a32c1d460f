#include "workloads/zoo/grid.h"

#include <fmt/format.h>

#include <algorithm>

namespace convrig::zoo {
namespace {

template <typename Value>
std::vector<Value> distinct_or(const std::vector<Value>& values, const Value& fallback) {
  std::vector<Value> distinct;
  for (const Value& value : values) {
    if (std::find(distinct.begin(), distinct.end(), value) == distinct.end()) distinct.push_back(value);
  }
  if (distinct.empty()) distinct.push_back(fallback);
  return distinct;
}

void require_few_enough(const Grid& grid, bool is_video) {
  constexpr double kMostInputs = 100'000;
  const auto count = [](const auto& values) { return static_cast<double>(distinct_or(values, {}).size()); };
  const double sizes = grid.image_sizes.empty() ? count(grid.heights) * count(grid.widths) : count(grid.image_sizes);
  const double inputs = count(grid.batches) * count(grid.channels) * (is_video ? count(grid.frames) : 1) * sizes;
  if (inputs > kMostInputs) {
    throw Error("the lists of sizes combine to {:.0f} inputs, and the limit is {:.0f} for a model", inputs,
                kMostInputs);
  }
}

}  // namespace

ImageSize parse_image_size(std::string_view text, std::string_view what) {
  const std::string lower = to_lower(text);
  const std::vector<std::string_view> parts = split(lower, 'x');
  const ImageSize size{to_integer(parts.front()).value_or(0), to_integer(parts.back()).value_or(0)};
  if (parts.size() > 2 || size.height < 1 || size.width < 1) {
    throw Error("{} is {}; expected a size such as 224, or a height and width such as 224x320", what, in_quotes(text));
  }
  return size;
}

std::vector<Input> Grid::inputs(bool is_video) const {
  const Input usual;
  require_few_enough(*this, is_video);
  std::vector<ImageSize> sizes;
  for (const int64_t height : distinct_or(heights, usual.height)) {
    for (const int64_t width : distinct_or(widths, usual.width)) sizes.push_back({height, width});
  }
  if (!image_sizes.empty()) sizes = distinct_or(image_sizes, {});
  std::vector<int64_t> lengths = distinct_or(frames, usual.frames);
  if (!is_video) lengths.resize(1);

  std::vector<Input> all;
  for (const int64_t batch : distinct_or(batches, usual.batch)) {
    for (const int64_t depth : distinct_or(channels, usual.channels)) {
      for (const int64_t length : lengths) {
        for (const ImageSize& size : sizes) all.push_back({batch, depth, length, size.height, size.width});
      }
    }
  }
  return all;
}

std::string describe_run(std::string_view model, const std::vector<int64_t>& input_shape) {
  return fmt::format("{} at {}", model, fmt::join(input_shape, "x"));
}

}  // namespace convrig::zoo

#include "workloads/zoo/module.h"

#include <fmt/format.h>

#include <algorithm>

namespace convrig::zoo {
namespace {

[[noreturn]] void refuse_small_input(const std::string& layer, const Features& input, const Window& window) {
  std::vector<int64_t> extent(input.sizes.size());
  for (size_t i = 0; i < extent.size(); ++i) extent[i] = window.size[i];
  throw Refusal("the input is too small: it is down to {} at layer {}, whose window is {}", fmt::join(input.sizes, "x"),
                layer, fmt::join(extent, "x"));
}

}  // namespace

Window centred(PerAxis size, PerAxis stride) { return {size, stride, {size[0] / 2, size[1] / 2, size[2] / 2}}; }

Module Module::operator/(std::string_view child) const {
  Module module = *this;
  if (!path_.empty()) module.path_ += '.';
  module.path_ += child;
  return module;
}

Module Module::biased() const {
  Module module = *this;
  module.has_bias_ = true;
  return module;
}

Features Module::conv(const Features& input, int64_t channels, const Window& window, int64_t groups) const {
  Problem problem{.n = batch_, .c = input.channels, .k = channels, .groups = groups, .epilogue = {.bias = has_bias_}};
  for (size_t i = 0; i < input.sizes.size(); ++i) {
    if (input.sizes[i] < window.size[i] - 2 * window.pad[i]) refuse_small_input(path_, input, window);
    problem.axes.push_back({.input = input.sizes[i],
                            .filter = window.size[i],
                            .stride = window.stride[i],
                            .pad_begin = window.pad[i],
                            .pad_end = window.pad[i]});
  }
  try {
    validate(problem);
  } catch (const Refusal& refusal) {
    throw Refusal("at layer {}, {}", path_, refusal.what());
  }
  Features output{channels, problem.outputs()};
  layers_.push_back({.problem = std::move(problem), .name = path_});
  return output;
}

Features Module::depthwise(const Features& input, const Window& window) const {
  return conv(input, input.channels, window, input.channels);
}

Features Module::pool(Features input, const Window& window, Rounding rounding) const {
  std::vector<int64_t> sizes;
  for (size_t i = 0; i < input.sizes.size(); ++i) {
    const int64_t stride = window.stride[i];
    const int64_t overhang = rounding == Rounding::up ? stride - 1 : 0;
    const int64_t travel = input.sizes[i] + 2 * window.pad[i] + overhang - window.size[i];
    if (travel < 0) refuse_small_input(path_, input, window);
    // No window may start beyond the input.
    sizes.push_back(std::min(travel, input.sizes[i] + window.pad[i] - 1) / stride + 1);
  }
  input.sizes = std::move(sizes);
  return input;
}

Features concat(std::initializer_list<Features> branches) {
  Features joined{0, branches.begin()->sizes};
  for (const Features& branch : branches) joined.channels += branch.channels;
  return joined;
}

Features global_pool(Features input) {
  std::fill(input.sizes.begin(), input.sizes.end(), 1);
  return input;
}

}  // namespace convrig::zoo

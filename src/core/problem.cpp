#include "core/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace convrig {
namespace {

// Any sum of a few products of two sizes then fits 64 bits, and so does any tensor's size in bytes.
constexpr int64_t kMaxSize = int64_t{1} << 40;
constexpr double kMaxProduct = 0x1p56;

void require_size(std::string_view what, int64_t value, int64_t least) {
  if (value < least) throw Refusal("{} is {}; it must be at least {}", what, value, least);
  if (value > kMaxSize) throw Refusal("{} is {}, which is too large: sizes would overflow", what, value);
}

void require_product(std::string_view what, std::vector<int64_t> factors, int64_t a = 1, int64_t b = 1) {
  factors.insert(factors.end(), {a, b});
  double product = 1;
  for (const int64_t factor : factors) product *= static_cast<double>(factor);
  if (product > kMaxProduct) throw Refusal("{} is too large: its size, {:.3g}, would overflow", what, product);
}

void validate_axis(const Problem& problem, const Axis& axis) {
  require_size("the input size", axis.input, 1);
  require_size("the filter size", axis.filter, 1);
  require_size("the stride", axis.stride, 1);
  require_size("the dilation", axis.dilation, 1);
  require_size("the padding", axis.pad_begin, 0);
  require_size("the padding", axis.pad_end, 0);
  require_size("the output padding", axis.output_pad, 0);
  require_product("the dilated filter", {axis.filter, axis.dilation});
  if (problem.transposed) {
    require_product("the output", {axis.input, axis.stride});
    if (problem.output(axis) < 1) {
      throw Refusal("the padding ({} and {}) leaves the transposed layer no output", axis.pad_begin, axis.pad_end);
    }
    require_size("the output size", problem.output(axis), 1);
    return;
  }
  if (axis.output_pad != 0) throw Refusal("only a transposed layer has output padding");
  const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
  if (axis.span() > padded) {
    throw Refusal("the filter ({}{}) is larger than its padded input ({})", axis.span(),
                  axis.dilation > 1 ? " with dilation" : "", padded);
  }
}

void validate_epilogue(const Problem& problem) {
  const Epilogue& epilogue = problem.epilogue;
  if (!std::isfinite(static_cast<float>(epilogue.slope)))
    throw Refusal("slope is {}, which is too large", epilogue.slope);
  if (epilogue.slope != 0 && epilogue.activation != Activation::leaky_relu)
    throw Refusal("only leaky_relu has a slope");
  if (epilogue.on_input || epilogue == epilogue.in(problem.dir)) return;
  if (epilogue.residual) throw Refusal("{} has no residual; only fwd has", name(problem.dir));
  if (epilogue.activation != Activation::none) throw Refusal("{} has no activation; only fwd has", name(problem.dir));
  throw Refusal("bwd_data has no bias; only fwd and bwd_weight have");
}

int64_t product_of(const std::vector<int64_t>& sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) product *= size;
  return product;
}

bool all_equal_to(const std::vector<int64_t>& values, int64_t value) {
  return std::all_of(values.begin(), values.end(), [&](int64_t other) { return other == value; });
}

// " s2" or " s2x1"; nothing where every axis has the usual value.
std::string unless_usual(std::string_view prefix, const std::vector<int64_t>& values, int64_t usual) {
  if (all_equal_to(values, usual)) return "";
  if (all_equal_to(values, values[0])) return fmt::format(" {}{}", prefix, values[0]);
  return fmt::format(" {}{}", prefix, fmt::join(values, "x"));
}

}  // namespace

Dtype parse_dtype(std::string_view text, std::string_view what) {
  static constexpr std::pair<std::string_view, Dtype> kSpellings[] = {
      {"fp64", Dtype::f64},    {"float64", Dtype::f64},   {"fp32", Dtype::f32},
      {"float32", Dtype::f32}, {"fp16", Dtype::f16},      {"float16", Dtype::f16},
      {"bfp16", Dtype::bf16},  {"bfloat16", Dtype::bf16}, {"int8", Dtype::i8}};
  for (const auto& [spelling, dtype] : kSpellings) {
    if (equal_ignoring_case(text, spelling)) return dtype;
  }
  return parse_named<Dtype>(text, what);
}

Layout parse_layout(std::string_view text, std::string_view what) {
  const std::string lower = to_lower(text);
  if (lower == "ncw" || lower == "ncdhw") return Layout::nchw;
  if (lower == "nwc" || lower == "ndhwc") return Layout::nhwc;
  return parse_named<Layout>(text, what);
}

bool Problem::has_asymmetric_pad() const {
  return std::any_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.pad_begin != axis.pad_end; });
}

int64_t Problem::output(const Axis& axis) const {
  const int64_t pads = axis.pad_begin + axis.pad_end;
  if (transposed) return (axis.input - 1) * axis.stride + axis.span() - pads + axis.output_pad;
  return (axis.input + pads - axis.span()) / axis.stride + 1;
}

std::vector<int64_t> Problem::along(int64_t Axis::*field) const {
  std::vector<int64_t> values;
  values.reserve(axes.size());
  for (const Axis& axis : axes) values.push_back(axis.*field);
  return values;
}

std::vector<int64_t> Problem::outputs() const {
  std::vector<int64_t> sizes;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(output(axis));
  return sizes;
}

int64_t Problem::input_elements() const { return n * c * product_of(along(&Axis::input)); }
int64_t Problem::filter_elements() const { return c / groups * k * product_of(along(&Axis::filter)); }
int64_t Problem::output_elements() const { return n * k * product_of(outputs()); }

size_t ProblemHash::operator()(const Problem& problem) const {
  uint64_t hash = 0;
  const auto mix = [&](auto... values) {
    ((hash = (hash ^ (hash >> 29) ^ static_cast<uint64_t>(values)) * 0x9E3779B97F4A7C15U), ...);
  };
  mix(problem.dir, problem.dtype, problem.layout, problem.filter_layout, problem.out_layout, problem.transposed);
  mix(problem.n, problem.c, problem.k, problem.groups);
  if (problem.is_fused()) mix(problem.epilogue.bias, problem.epilogue.residual, problem.epilogue.activation);
  for (const Axis& a : problem.axes) mix(a.input, a.filter, a.stride, a.dilation, a.pad_begin, a.pad_end, a.output_pad);
  return hash;
}

void validate(const Problem& problem) {
  if (problem.rank() < 1 || problem.rank() > kMaxRank) {
    throw Refusal("a convolution has 1, 2 or 3 spatial axes, not {}", problem.rank());
  }
  require_size("the batch size", problem.n, 1);
  require_size("the number of input channels", problem.c, 1);
  require_size("the number of output channels", problem.k, 1);
  require_size("the number of groups", problem.groups, 1);
  if (problem.c % problem.groups != 0 || problem.k % problem.groups != 0) {
    throw Refusal("{} groups do not divide {} input and {} output channels", problem.groups, problem.c, problem.k);
  }
  for (const Axis& axis : problem.axes) validate_axis(problem, axis);
  require_product("the input", problem.along(&Axis::input), problem.n, problem.c);
  require_product("the filter", problem.along(&Axis::filter), problem.c / problem.groups, problem.k);
  require_product("the output", problem.outputs(), problem.n, problem.k);
  validate_epilogue(problem);
}

double flops(const Problem& problem) {
  const int64_t positions =
      problem.n * product_of(problem.transposed ? problem.along(&Axis::input) : problem.outputs());
  return 2 * static_cast<double>(positions) * static_cast<double>(problem.filter_elements());
}

int64_t element_bytes(Dtype dtype) {
  constexpr int64_t kBytes[] = {8, 4, 4, 2, 2, 1, 1, 1};
  return kBytes[static_cast<size_t>(dtype)];
}

double bytes(const Problem& problem) {
  // In the order of the direction that writes each.
  const int64_t elements[] = {problem.output_elements(), problem.input_elements(), problem.filter_elements()};
  int64_t total = (elements[0] + elements[1] + elements[2]) * element_bytes(problem.dtype);
  if (problem.dtype == Dtype::i8) total += 3 * elements[static_cast<size_t>(problem.dir)];  // The result is i32.
  const Epilogue& epilogue = problem.epilogue;
  if (epilogue.bias) total += (epilogue.on_input ? problem.c : problem.k) * element_bytes(problem.dtype);
  if (epilogue.residual) total += elements[epilogue.on_input ? 1 : 0] * element_bytes(problem.dtype);
  return static_cast<double>(total);
}

std::string describe(const Epilogue& epilogue) {
  std::vector<std::string> parts;
  if (epilogue.bias) parts.emplace_back("+bias");
  if (epilogue.residual) parts.emplace_back("+residual");
  if (epilogue.activation != Activation::none) parts.emplace_back(name(epilogue.activation));
  if (epilogue.activation == Activation::leaky_relu) parts.back() += fmt::format("({})", epilogue.slope);
  return join(parts, " ");
}

std::string describe_shape(const Problem& problem) {
  std::string text =
      fmt::format("n{} {}>{} {} f{}", problem.n, problem.c, problem.k, fmt::join(problem.along(&Axis::input), "x"),
                  fmt::join(problem.along(&Axis::filter), "x"));
  text += unless_usual("s", problem.along(&Axis::stride), 1);
  text += unless_usual("d", problem.along(&Axis::dilation), 1);
  if (problem.has_asymmetric_pad()) {
    std::vector<std::string> pads;
    pads.reserve(problem.axes.size());
    for (const Axis& axis : problem.axes) pads.push_back(fmt::format("{}+{}", axis.pad_begin, axis.pad_end));
    const bool alike = std::equal(pads.begin() + 1, pads.end(), pads.begin());
    text += " p" + (alike ? pads[0] : join(pads, "x"));
  } else {
    text += unless_usual("p", problem.along(&Axis::pad_begin), 0);
  }
  text += unless_usual("g", {problem.groups}, 1);
  if (problem.transposed) text += " T" + unless_usual("op", problem.along(&Axis::output_pad), 0);
  if (problem.is_fused()) text += ' ' + describe(problem.epilogue);
  return text;
}

std::string describe_layouts(const Problem& problem) {
  if (!problem.has_mixed_layouts()) return std::string(name(problem.layout));
  return fmt::format("{}/{}/{}", name(problem.layout), name(problem.filter_layout), name(problem.out_layout));
}

std::string describe(const Problem& problem) {
  return fmt::format("{} {} {} {}", name(problem.dir), name(problem.dtype), describe_layouts(problem),
                     describe_shape(problem));
}

}  // namespace convrig

#include "workloads/formats/onednn/descriptor.h"

#include <algorithm>
#include <optional>

#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::onednn {
namespace {

constexpr std::string_view kAxisLetters = "dhw";
constexpr std::string_view kSizeLetters = "iokspd";
constexpr int64_t kLargestNumber = std::numeric_limits<int32_t>::max();

// What a descriptor gives for one axis, in the order of kSizeLetters.
using GivenAxis = std::array<std::optional<int64_t>, 6>;

// benchdnn takes an axis that has nothing but defaults for absent.
bool is_given(const GivenAxis& axis) {
  const auto& [input, output, filter, stride, pad, gaps] = axis;
  return input || output || filter || stride.value_or(1) != 1 || pad.value_or(0) != 0 || gaps.value_or(0) != 0;
}

// The end's padding is never written, and follows from the output size. Symmetric padding wins where it explains that.
Axis axis_of(const GivenAxis& given, char letter, bool transposed) {
  const auto& [input, output, filter, stride, pad, gaps] = given;
  if (!input || !filter) throw Refusal("the descriptor lacks {}{}", input ? 'k' : 'i', letter);
  Axis axis{.input = *input, .filter = *filter, .stride = stride.value_or(1), .dilation = gaps.value_or(0) + 1};
  if (axis.stride < 1) throw Refusal("the stride is 0; it must be at least 1");
  axis.pad_begin = axis.pad_end = pad.value_or(0);
  if (!output) return axis;
  if (*output < 1) throw Refusal("o{} is 0; it must be at least 1", letter);

  const auto [small, large] = transposed ? std::pair(*input, *output) : std::pair(*output, *input);
  const int64_t total = (small - 1) * axis.stride + axis.span() - large;
  if (!pad) axis.pad_begin = total / 2;
  const int64_t end = total - axis.pad_begin;
  if (axis.pad_begin < 0 || end <= -axis.stride) {
    throw Refusal("o{}{} needs a negative padding, which oneDNN refuses", letter, *output);
  }
  axis.pad_end = end_pad_for(axis, end);
  if (transposed) axis.output_pad = axis.pad_end - end;
  return axis;
}

std::vector<Axis> axes_of(std::array<GivenAxis, 3> given, bool transposed) {
  auto& [d, h, w] = given;
  if (is_given(d) && is_given(h) != is_given(w)) throw Refusal("a descriptor with d needs both h and w, or neither");
  if (is_given(d) && !is_given(h)) h = d;
  if (!is_given(w)) w = h;
  std::vector<Axis> axes;
  for (size_t i = 0; i < given.size(); ++i) {
    if (is_given(given[i])) axes.push_back(axis_of(given[i], kAxisLetters[i], transposed));
  }
  if (axes.empty()) throw Refusal("the descriptor has no spatial sizes");
  return axes;
}

std::string_view take_while(std::string_view& text, bool (*accepts)(char)) {
  const std::string_view taken = text.substr(0, std::find_if_not(text.begin(), text.end(), accepts) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<Dtype> dtype_of_type(std::string_view type) {
  constexpr std::pair<std::string_view, Dtype> kTypes[] = {
      {"f64", Dtype::f64}, {"f32", Dtype::f32}, {"f16", Dtype::f16},        {"bf16", Dtype::bf16},
      {"s8", Dtype::i8},   {"u8", Dtype::i8},   {"f8_e4m3", Dtype::f8e4m3}, {"f8_e5m2", Dtype::f8e5m2}};
  for (const auto& [word, dtype] : kTypes) {
    if (equal_ignoring_case(type, word)) return dtype;
  }
  return std::nullopt;
}

Layout layout_of_tag(std::string_view tag) {
  constexpr std::string_view kChannelsLast[] = {"axb", "acb", "acdb", "acdeb", "nwc", "nhwc", "ndhwc"};
  return std::count(std::begin(kChannelsLast), std::end(kChannelsLast), tag) > 0 ? Layout::nhwc : Layout::nchw;
}

}  // namespace

Descriptor parse_descriptor(std::string_view text, bool transposed) {
  Descriptor descriptor{.problem = {.n = 2, .c = -1, .k = -1, .transposed = transposed}};
  Problem& problem = descriptor.problem;
  std::array<GivenAxis, 3> given;
  while (!text.empty() && text[0] != 'n') {
    const std::string_view at = text;
    const std::string key = to_lower(take_while(text, [](char c) { return is_letter(c); }));
    const std::string_view digits = take_while(text, [](char c) { return is_digit(c); });
    if (key.empty() || digits.empty()) throw Refusal("the descriptor needs a key and a number at {}", in_quotes(at));
    const int64_t value = parse_integer(digits, key);
    if (value > kLargestNumber) throw Refusal("{} is {}, which is too large: sizes would overflow", key, value);
    if (text.starts_with('_')) text.remove_prefix(1);

    const size_t size = kSizeLetters.find(key[0]);
    const size_t axis = key.size() == 2 ? kAxisLetters.find(key[1]) : std::string_view::npos;
    if (size != std::string_view::npos && axis != std::string_view::npos) {
      given[axis][size] = value;
    } else if (key == "g") {
      problem.groups = std::max<int64_t>(value, 1);
    } else if (key == "mb" || key == "ic" || key == "oc") {
      (key == "mb" ? problem.n : key == "ic" ? problem.c : problem.k) = value;
    } else {
      throw Refusal("a convolution's descriptor has no key {}", in_quotes(key));
    }
  }
  if (problem.c < 0 || problem.k < 0) throw Refusal("the descriptor lacks {}", problem.c < 0 ? "ic" : "oc");
  problem.axes = axes_of(given, transposed);
  validate(problem);
  if (!text.empty()) descriptor.name = text.substr(1);
  if (descriptor.name.starts_with('"')) descriptor.name.remove_prefix(1);
  if (descriptor.name.ends_with('"')) descriptor.name.remove_suffix(1);
  return descriptor;
}

std::string descriptor_of(const Problem& problem) {
  // "g1" would add a dimension to the weights.
  std::string text = problem.groups > 1 ? fmt::format("g{}", problem.groups) : "";
  text += fmt::format("mb{}_ic{}oc{}", problem.n, problem.c, problem.k);
  auto letter = kAxisLetters.end() - problem.rank();
  for (const Axis& axis : problem.axes) {
    text += fmt::format("_i{0}{1}o{0}{2}k{0}{3}s{0}{4}d{0}{5}p{0}{6}", *letter++, axis.input, problem.output(axis),
                        axis.filter, axis.stride, axis.dilation - 1, axis.pad_begin);
  }
  return text;
}

Dtype dtype_of(Direction dir, std::string_view source_type, std::string_view destination_type, bool allows_tf32) {
  const std::string_view type =
      dir == Direction::bwd_data && destination_type != "s32" ? destination_type : source_type;
  const auto dtype = dtype_of_type(type);
  if (!dtype) throw Refusal("a problem record cannot state the type {}", in_quotes(type));
  return *dtype == Dtype::f32 && allows_tf32 ? Dtype::tf32 : *dtype;
}

void apply_tags(std::string_view source_tag, std::string_view destination_tag, Problem& problem) {
  problem.set_layouts(layout_of_tag(source_tag));
  if (source_tag != "any" && destination_tag != "any") problem.out_layout = layout_of_tag(destination_tag);
}

}  // namespace convrig::formats::onednn

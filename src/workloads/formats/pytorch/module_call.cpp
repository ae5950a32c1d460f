#include "workloads/formats/pytorch/module_call.h"

#include <algorithm>
#include <map>

#include "support/io/passages.h"
#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::pytorch {
namespace {

constexpr size_t kLongestModule = 4096;
constexpr std::string_view kModuleOrder =
    "in_channels out_channels kernel_size stride padding dilation groups bias padding_mode device dtype";
constexpr std::string_view kTransposedModuleOrder =
    "in_channels out_channels kernel_size stride padding output_padding groups bias dilation padding_mode device dtype";

using ModuleArguments = std::map<std::string_view, std::string_view>;

ModuleArguments module_arguments(std::string_view text, bool transposed) {
  const std::vector<std::string_view> order = split_words(transposed ? kTransposedModuleOrder : kModuleOrder);
  ModuleArguments arguments;
  size_t position = 0;
  for (const std::string_view argument : split_arguments(text)) {
    const size_t equals = argument.find('=');
    const bool is_named = equals != std::string_view::npos;
    if (!is_named && position == order.size()) throw Refusal("the layer has too many arguments");
    const std::string_view key = is_named ? argument.substr(0, equals) : order[position++];
    if (std::ranges::count(order, key) == 0) throw Refusal("the layer has no argument {}", in_quotes(key));
    if (!arguments.emplace(key, argument.substr(is_named ? equals + 1 : 0)).second)
      throw Refusal("the layer has {} twice", key);
  }
  return arguments;
}

std::string_view without_string_quotes(std::string_view value) {
  return value.size() > 1 && (value[0] == '"' || value[0] == '\'') ? value.substr(1, value.size() - 2) : value;
}

// One number serves every axis.
void read_axes(const ModuleArguments& arguments, std::string_view key, int64_t Axis::*field, Problem& layer) {
  const auto found = arguments.find(key);
  if (found == arguments.end()) return;
  std::string_view text = found->second;
  if (bracketed_length(text) == text.size() && !text.empty()) text = text.substr(1, text.size() - 2);
  const std::vector<int64_t> values = integers_between(text, ',', key);
  if (values.size() != 1 && values.size() != layer.axes.size())
    throw Refusal("{} has {}, for a {}D convolution", key, counted(std::ssize(values), "value"), layer.rank());
  for (size_t i = 0; i < layer.axes.size(); ++i) {
    constexpr int64_t kLargest = int64_t{1} << 31;
    const int64_t value = layer.axes[i].*field = values[values.size() == 1 ? 0 : i];
    if (value < 0 || value >= kLargest) throw Refusal("{} holds {}", key, value);
  }
}

void read_padding(ModuleArguments& arguments, Problem& layer) {
  const std::string_view word = without_string_quotes(arguments.contains("padding") ? arguments["padding"] : "valid");
  if (word != "same" && word != "valid") read_axes(arguments, "padding", &Axis::pad_begin, layer);
  for (Axis& axis : layer.axes) {
    axis.pad_end = axis.pad_begin;
    if (word != "same") continue;
    if (axis.stride != 1 || layer.transposed)
      throw Refusal("PyTorch has no 'same' padding for a strided or transposed layer");
    axis.pad_begin = (axis.span() - 1) / 2;
    axis.pad_end = axis.span() - 1 - axis.pad_begin;
  }
}

// Whether the words before a list show that it is a weight's sizes, or an argument of another layer or of a method.
bool labels_other_list(std::string_view before) {
  constexpr size_t kLongestLabel = 24;
  std::string_view label = before.substr(before.size() - std::min(before.size(), kLongestLabel));
  label = label.substr(label.find_last_of(")]") + 1);
  label = label.substr(0, label.find_last_not_of("([") + 1);
  for (const std::string_view end : {"kernel_size=", "stride=", "strides=", "padding=", "dilation=", "output_size=",
                                     "Pad1d", "Pad2d", "Pad3d", ".permute"}) {
    if (label.ends_with(end)) return true;
  }
  const std::string lower = to_lower(label);
  const auto after = text_after(lower, "weight");
  return after && !contains(*after, "input") && !contains(*after, "x=");
}

}  // namespace

const std::vector<std::string_view>& module_marks() {
  static const std::vector<std::string_view> kMarks{"Conv1d(",          "Conv2d(",          "Conv3d(",
                                                    "ConvTranspose1d(", "ConvTranspose2d(", "ConvTranspose3d("};
  return kMarks;
}

Module parse_module(std::string_view text) {
  const size_t open = text.find('(');
  if (open == std::string_view::npos || std::ranges::count(module_marks(), text.substr(0, open + 1)) == 0)
    throw Refusal("convrig does not read the layer {}", in_quotes(text.substr(0, open)));
  const size_t length = bracketed_length(text.substr(open, kLongestModule));
  if (length == 0) throw Refusal("the layer is cut off, or longer than the limit of {} bytes", kLongestModule);
  Module module{.layer = {.transposed = text.starts_with("ConvT")}, .length = open + length};
  Problem& layer = module.layer;
  ModuleArguments arguments = module_arguments(text.substr(open + 1, length - 2), layer.transposed);
  for (const std::string_view key : {"in_channels", "out_channels", "kernel_size"}) {
    if (!arguments.contains(key)) throw Refusal("the layer lacks {}", key);
  }
  layer.c = parse_integer(arguments["in_channels"], "in_channels");
  layer.k = parse_integer(arguments["out_channels"], "out_channels");
  if (arguments.contains("groups")) layer.groups = parse_integer(arguments["groups"], "groups");
  layer.axes.resize(static_cast<size_t>(text[open - 2] - '0'));
  read_axes(arguments, "kernel_size", &Axis::filter, layer);
  read_axes(arguments, "stride", &Axis::stride, layer);
  read_axes(arguments, "dilation", &Axis::dilation, layer);
  read_axes(arguments, "output_padding", &Axis::output_pad, layer);
  read_padding(arguments, layer);
  const std::string_view bias = arguments["bias"];
  layer.epilogue.bias = bias != "False" && bias != "None" && bias != "0";
  if (const std::string_view mode = without_string_quotes(arguments["padding_mode"]); mode != "zeros")
    module.padding_mode = mode;
  return module;
}

Problem on_input(const Module& module, const std::vector<int64_t>& sizes) {
  Problem problem = module.layer;
  if (sizes[1] != problem.c)
    throw Refusal("the layer takes {} channels, but its input is {}", problem.c, bracketed(sizes));
  problem.n = sizes[0];
  for (size_t i = 0; i < problem.axes.size(); ++i) problem.axes[i].input = sizes[i + 2];
  validate(problem);
  return problem;
}

std::optional<std::vector<int64_t>> take_sizes(std::string_view& text, size_t count) {
  const char* const start = text.data();
  for (size_t open = 0; (open = text.find_first_of("([")) != std::string_view::npos;) {
    text.remove_prefix(open + 1);
    const size_t end = text.find_first_not_of("0123456789,");
    if (end == 0 || end == std::string_view::npos) continue;
    const std::string_view list = text.substr(0, end);
    // Keyword arguments may follow, as in torch.randn(8,3,224,224,device="cuda").
    const bool is_closed = text[end] == ')' || text[end] == ']' || (list.ends_with(',') && is_letter(text[end]));
    const auto numbers = static_cast<size_t>(std::ranges::count(list, ',')) + (list.ends_with(',') ? 0 : 1);
    if (is_closed && numbers == count && !labels_other_list({start, text.data()}))
      return integers_between(list, ',', "a size");
  }
  return std::nullopt;
}

std::optional<Dtype> dtype_named_in(std::string_view code) {
  constexpr std::pair<std::string_view, Dtype> kSpellings[] = {
      {"torch.half", Dtype::f16},      {"torch.float16", Dtype::f16}, {".half()", Dtype::f16},
      {"torch.bfloat16", Dtype::bf16}, {".bfloat16()", Dtype::bf16},  {"torch.double", Dtype::f64},
      {"torch.float64", Dtype::f64},   {".double()", Dtype::f64},     {"torch.float", Dtype::f32}};
  for (const auto& [spelling, dtype] : kSpellings) {
    if (contains(code, spelling)) return dtype;
  }
  return std::nullopt;
}

}  // namespace convrig::formats::pytorch

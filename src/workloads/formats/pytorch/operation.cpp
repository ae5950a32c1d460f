#include "workloads/formats/pytorch/operation.h"

#include <algorithm>

#include "support/io/csv_table.h"
#include "support/io/json_text.h"

namespace convrig::formats::pytorch {
namespace {

struct Schema {
  std::string_view op;
  Level level;
  std::string_view arguments;  // In order, as far as they matter; "-" is one that does not.
};

constexpr std::string_view kBackendOrder = "input weight bias padding stride dilation groups";
constexpr std::string_view kTransposedOrder = "input weight bias padding output_padding stride dilation groups";
constexpr std::string_view kReluOrder = "input weight bias stride padding dilation groups";
constexpr std::string_view kAddReluOrder = "input weight - alpha bias stride padding dilation groups";
constexpr std::string_view kPointwise = "mkldnn::_convolution_pointwise";
constexpr Schema kSchemas[] = {
    {"aten::_convolution", Level::dispatcher,
     "input weight bias stride padding dilation transposed output_padding groups - - - allow_tf32"},
    {"aten::convolution_backward", Level::dispatcher,
     "- input weight - stride padding dilation transposed output_padding groups output_mask"},
    {"aten::convolution", Level::public_op,
     "input weight bias stride padding dilation transposed output_padding groups"},
    {"aten::cudnn_convolution", Level::backend, "input weight padding stride dilation groups - - allow_tf32"},
    {"aten::cudnn_convolution_transpose", Level::backend,
     "input weight padding output_padding stride dilation groups - - allow_tf32"},
    {"aten::miopen_convolution", Level::backend, kBackendOrder},
    {"aten::miopen_depthwise_convolution", Level::backend, kBackendOrder},
    {"aten::mkldnn_convolution", Level::backend, kBackendOrder},
    {kPointwise, Level::backend, kBackendOrder},
    {"mkldnn::_convolution_pointwise_", Level::backend, "- input weight bias padding stride dilation groups"},
    {"aten::miopen_convolution_transpose", Level::backend, kTransposedOrder},
    {"mkldnn::_convolution_transpose_pointwise", Level::backend, kTransposedOrder},
    {"aten::cudnn_convolution_relu", Level::backend, kReluOrder},
    {"aten::miopen_convolution_relu", Level::backend, kReluOrder},
    {"aten::cudnn_convolution_add_relu", Level::backend, kAddReluOrder},
    {"aten::miopen_convolution_add_relu", Level::backend, kAddReluOrder},
};

constexpr std::string_view kFrontPrefixes[] = {"aten::conv1d",
                                               "aten::conv2d",
                                               "aten::conv3d",
                                               "aten::conv_transpose",
                                               "aten::_convolution_mode",
                                               "aten::_convolution_double_backward"};
constexpr std::string_view kUnreadPrefixes[] = {"quantized::conv",
                                                "onednn::qconv",
                                                "aten::conv_tbc",
                                                "mkldnn_prepacked::conv",
                                                "aten::cudnn_convolution_",
                                                "aten::miopen_convolution_",
                                                "aten::miopen_depthwise_convolution_",
                                                "aten::mkldnn_convolution_",
                                                "aten::_conv_depthwise",
                                                "aten::conv_depthwise",
                                                "aten::slow_conv",
                                                "aten::_slow_conv",
                                                "aten::thnn_conv"};

const Schema* schema_of(std::string_view op) {
  op = op.substr(0, op.find('.'));  // Without its overload's name.
  const auto* found =
      std::find_if(std::begin(kSchemas), std::end(kSchemas), [&](const Schema& schema) { return schema.op == op; });
  return found != std::end(kSchemas) ? found : nullptr;
}

const Schema& required_schema(std::string_view op) {
  if (const Schema* schema = schema_of(op)) return *schema;
  throw Refusal("convrig does not read {}", in_quotes(op));
}

Dtype dtype_of_tensor(std::string_view type) {
  constexpr std::pair<std::string_view, Dtype> kTypes[] = {
      {"float", Dtype::f32},     {"float32", Dtype::f32}, {"double", Dtype::f64},         {"float64", Dtype::f64},
      {"c10::Half", Dtype::f16}, {"float16", Dtype::f16}, {"c10::BFloat16", Dtype::bf16}, {"bfloat16", Dtype::bf16}};
  for (const auto& [word, dtype] : kTypes) {
    if (word == (type.starts_with("torch.") ? type.substr(6) : type)) return dtype;
  }
  throw Refusal("convrig reads no PyTorch convolution of type {}", in_quotes(type));
}

const Argument& argument_named(const NamedArguments& arguments, std::string_view key) {
  static const Argument kNoArgument;
  const auto found = arguments.find(key);
  return found != arguments.end() ? found->second : kNoArgument;
}

// A list of one stands for every axis.
void set_along(Problem& layer, int64_t Axis::*field, const NamedArguments& arguments, std::string_view key) {
  const std::vector<int64_t>& values = argument_named(arguments, key).values;
  if (values.size() != 1 && values.size() != layer.axes.size()) {
    throw Refusal("{} has {}, for a {}D convolution", key, counted(std::ssize(values), "value"), layer.rank());
  }
  for (size_t i = 0; i < layer.axes.size(); ++i) layer.axes[i].*field = values[values.size() == 1 ? 0 : i];
}

void read_sizes(const Argument& x, const Argument& w, bool may_be_packed, Problem& layer) {
  if (x.sizes.empty() || w.sizes.empty()) throw Refusal("the {} has no sizes", x.sizes.empty() ? "input" : "weight");
  if (w.sizes.size() < 3 || x.sizes.size() != w.sizes.size()) {
    throw Refusal("the input has {} and the weight {}", counted(std::ssize(x.sizes), "dimension"), w.sizes.size());
  }
  layer.n = x.sizes[0];
  layer.c = x.sizes[1];
  for (size_t i = 2; i < x.sizes.size(); ++i) layer.axes.push_back({.input = x.sizes[i], .filter = w.sizes[i]});
  int64_t grouped = 0;
  if (__builtin_mul_overflow(w.sizes[1], layer.groups, &grouped)) throw Refusal("the channels overflow 64 bits");
  // A transposed layer's weight is [c, k/groups], until Inductor packs it as [k, c/groups].
  const bool starts_with_c = layer.transposed && (!may_be_packed || w.sizes[0] == layer.c);
  layer.k = starts_with_c ? grouped : w.sizes[0];
  if (const int64_t c = starts_with_c ? w.sizes[0] : grouped; c != layer.c) {
    throw Refusal("the weight is for {} input channels, and the input has {}", c, layer.c);
  }
}

void read_epilogue(std::string_view op, const NamedArguments& arguments, Call& call) {
  const std::vector<int64_t>& mask = argument_named(arguments, "output_mask").values;
  call.epilogue = {.bias = mask.size() > 2 ? mask[2] != 0 : !argument_named(arguments, "bias").sizes.empty(),
                   .residual = contains(op, "_add_relu"),
                   .activation = contains(op, "_relu") ? Activation::relu : Activation::none};
  const std::vector<int64_t>& alpha = argument_named(arguments, "alpha").values;
  if (call.epilogue.residual && !alpha.empty() && alpha[0] != 1) call.unread = "the scale of its residual";
  if (op.starts_with("mkldnn::")) call.unread = "what it fuses beyond the bias";
}

}  // namespace

Level level_of(std::string_view op) {
  if (!contains(op, "conv")) return Level::none;
  if (const Schema* schema = schema_of(op)) return schema->level;
  const auto starts_op = [&](std::string_view prefix) { return op.starts_with(prefix); };
  if (std::any_of(std::begin(kFrontPrefixes), std::end(kFrontPrefixes), starts_op)) return Level::front;
  // Packed weights have operations of their own, which compute nothing.
  for (const std::string_view ending :
       {"pack", "_sizes", "_stride", "_padding", "_dilation", "_groups", "_transpose"}) {
    if (op.ends_with(ending) && !op.starts_with("aten::")) return Level::none;
  }
  return std::any_of(std::begin(kUnreadPrefixes), std::end(kUnreadPrefixes), starts_op) ? Level::unread : Level::none;
}

NamedArguments name_arguments(std::string_view op, std::vector<Argument> positional) {
  const Schema& schema = required_schema(op);
  constexpr size_t kBinaryPointwise = 13;  // That form has one more tensor after the input.
  if (schema.op == kPointwise && positional.size() == kBinaryPointwise) positional.erase(positional.begin() + 1);
  NamedArguments arguments;
  const std::vector<std::string_view> keys = split_words(schema.arguments);
  for (size_t i = 0; i < std::min(keys.size(), positional.size()); ++i) {
    if (keys[i] != "-") arguments.emplace(keys[i], std::move(positional[i]));
  }
  return arguments;
}

Call call_of(std::string_view op, const NamedArguments& arguments) {
  const Schema& schema = required_schema(op);
  const auto scalar = [&](std::string_view key) {
    const std::vector<int64_t>& values = argument_named(arguments, key).values;
    if (values.size() != 1) throw Refusal("{} has no value", key);
    return values[0];
  };
  const Argument& x = argument_named(arguments, "input");
  const Argument& w = argument_named(arguments, "weight");
  Call call{.directions = {Direction::fwd}, .has_strides = !x.strides.empty() || !w.strides.empty()};
  Problem& layer = call.layer;
  layer.transposed = contains(schema.arguments, "transposed") ? scalar("transposed") != 0 : contains(op, "transpose");
  layer.groups = scalar("groups");
  read_sizes(x, w, op.starts_with("mkldnn::"), layer);
  layer.dtype = dtype_of_tensor(x.dtype);
  // Either one makes PyTorch convert the other.
  if (is_channels_last(x.sizes, x.strides) || is_channels_last(w.sizes, w.strides)) layer.set_layouts(Layout::nhwc);
  set_along(layer, &Axis::stride, arguments, "stride");
  set_along(layer, &Axis::dilation, arguments, "dilation");
  set_along(layer, &Axis::pad_begin, arguments, "padding");
  set_along(layer, &Axis::pad_end, arguments, "padding");
  if (layer.transposed) set_along(layer, &Axis::output_pad, arguments, "output_padding");
  validate(layer);

  read_epilogue(op, arguments, call);
  if (!argument_named(arguments, "allow_tf32").values.empty()) call.allow_tf32 = scalar("allow_tf32") != 0;
  if (contains(schema.arguments, "output_mask")) {
    const std::vector<int64_t>& mask = argument_named(arguments, "output_mask").values;
    if (mask.size() < 2) throw Refusal("output_mask has no value");
    call.directions.clear();
    if (mask[0] != 0) call.directions.push_back(Direction::bwd_data);
    if (mask[1] != 0) call.directions.push_back(Direction::bwd_weight);
  }
  return call;
}

NamedArguments reported_arguments(const Record& call) {
  const auto list = [&](std::string_view key) { return call.integers(key).value_or(Record::Integers()); };
  NamedArguments arguments;
  for (const std::string key : {"input", "weight"}) {
    arguments[key] = {call.text("dtype"), list(key), list(key + "_strides")};
  }
  for (const char* key : {"stride", "padding", "dilation", "output_padding", "output_mask", "transposed", "groups"}) {
    arguments[key].values = list(key);
  }
  if (call.flag("bias").value_or(false)) arguments["bias"].sizes = {1};  // Only whether there is one matters.
  return arguments;
}

std::vector<int64_t> values_in(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<int64_t> values;
  for (std::string_view word : split(text, ',')) {
    word = without_zero_fraction(json::unquoted(trim(word)));
    const auto value = equal_ignoring_case(word, "true")    ? 1
                       : equal_ignoring_case(word, "false") ? 0
                                                            : to_integer(word);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

bool is_channels_last(const std::vector<int64_t>& sizes, const std::vector<int64_t>& strides) {
  if (sizes.size() < 4 || strides.size() != sizes.size() || strides[1] == 0) return false;
  int64_t bound = 0;
  for (size_t step = 0; step < sizes.size(); ++step) {
    const size_t i = step == 0 ? 1 : step + 1 < sizes.size() ? sizes.size() - step : 0;  // C, W, H, (D,) N.
    if (strides[i] < bound || (i == 0 && bound == strides[1])) return false;
    if (__builtin_mul_overflow(strides[i], sizes[i], &bound)) return false;
  }
  return true;
}

}  // namespace convrig::formats::pytorch

#include "workloads/formats/cudnn/block.h"

#include <fmt/format.h>

#include <algorithm>

#include "workloads/formats/pytorch/operation.h"

namespace convrig::formats::cudnn {
namespace {

constexpr size_t kMostOperations = 1000;
constexpr size_t kMostFields = 100;
constexpr std::string_view kKnobPrefix = "CUDNN_KNOB_TYPE_";
// In the order of cudnnBackendKnobType_t.
constexpr std::string_view kKnobs =
    "SPLIT_K SWIZZLE TILE_SIZE USE_TEX EDGE KBLOCK LDGA LDGB CHUNK_K SPLIT_H WINO_TILE MULTIPLY SPLIT_K_BUF TILEK "
    "STAGES "
    "REDUCTION_MODE CTA_SPLIT_K_MODE SPLIT_K_SLC IDX_MODE SLICED SPLIT_RS SINGLEBUFFER LDGC SPECFILT KERNEL_CFG "
    "WORKSPACE "
    "TILE_CGA TILE_CGA_M TILE_CGA_N BLOCK_SIZE OCCUPANCY ARRAY_SIZE_PER_THREAD NUM_C_PER_BLOCK SPLIT_COLS TILE_ROWS "
    "TILE_COLS LOAD_SIZE CTA_COUNT STREAM_K SPLIT_P_SLC TILE_M TILE_N WARP_SPEC_CFG SWAP_AB INPUT_TMA_ENABLE "
    "OUTPUT_TMA_ENABLE";

// From "type=int; val=[2,3];" or "type=cudnnDataType_t; val=CUDNN_DATA_HALF (2);".
std::string_view value_in(std::string_view text) {
  const size_t begin = text.find("val=");
  if (begin == std::string_view::npos) return {};
  text.remove_prefix(begin + 4);
  return text.substr(0, text.find_first_of(";(")).substr(0, text.starts_with('[') ? text.size() : text.find(' '));
}

std::optional<Direction> direction_of_operation(std::string_view text) {
  if (!contains(text, "CONV")) return std::nullopt;
  if (contains(text, "BWD_DATA") || contains(text, "BACKWARD_DATA")) return Direction::bwd_data;
  if (contains(text, "BWD_FILTER") || contains(text, "BACKWARD_FILTER")) return Direction::bwd_weight;
  return Direction::fwd;
}

template <typename Fields>
std::string_view field(const Fields& fields, std::string_view key, std::string_view other_key = {}) {
  for (const std::string_view wanted : {key, other_key}) {
    if (const auto found = fields.find(wanted); found != fields.end()) return found->second;
  }
  return {};
}

template <typename Fields>
Tensor tensor_of(const Fields& fields) {
  return {pytorch::values_in(field(fields, "dimA")), pytorch::values_in(field(fields, "strideA")),
          std::string(field(fields, "format")), std::string(field(fields, "uid"))};
}

}  // namespace

Block::Block(std::optional<Direction> dir, bool is_fused) {
  if (dir) operations_.push_back({dir, is_fused});
}

void Block::take_field(std::string_view text) {
  const size_t indent = text.find_first_not_of(' ');
  const std::string_view key = trim(text.substr(0, text.find(':')));
  const std::string_view value = value_in(text);
  if (indent <= section_indent_) section_ = nullptr;
  if (section_ != nullptr) {
    Fields& fields = operations_.back().*section_;
    if (fields.size() < kMostFields) fields.emplace(key, value);
    if (key == "mathType" && !allows_tf32_) allows_tf32_ = value != "CUDNN_FMA_MATH";
  } else if (key == "operation" && operations_.size() < kMostOperations) {
    operations_.push_back({direction_of_operation(text), contains(text, "BIAS_ACT")});
  } else if (key == "enable_tf32") {
    allows_tf32_ = value == "true";
  } else if (key == "engine_id") {
    engine_ = value;
  } else if (key.starts_with(kKnobPrefix)) {
    static const std::vector<std::string_view> kKnobNames = split_words(kKnobs);
    const std::string_view knob = key.substr(kKnobPrefix.size());
    const auto number = static_cast<size_t>(std::find(kKnobNames.begin(), kKnobNames.end(), knob) - kKnobNames.begin());
    knobs_[number] +=
        number < kKnobNames.size() ? fmt::format("_k{}={}", number, value) : fmt::format("_{}={}", knob, value);
  } else if (!operations_.empty() && (key == "alpha1" || key == "alpha2")) {
    operations_.back().scales.emplace(key, value);
  } else if (!operations_.empty()) {
    const std::string_view tensor = key.starts_with('d') ? key.substr(1) : key;  // A gradient is "dxDesc".
    section_ = tensor == "xDesc"                            ? &Operation::x
               : tensor == "wDesc"                          ? &Operation::w
               : tensor == "yDesc"                          ? &Operation::y
               : key == "convDesc"                          ? &Operation::convolution
               : key == "bDesc" || key == "biasDesc"        ? &Operation::b
               : key == "pwDesc" || key == "activationDesc" ? &Operation::pointwise
                                                            : nullptr;
    section_indent_ = indent;
  }
}

bool Block::has_convolution(bool described) const {
  return std::any_of(operations_.begin(), operations_.end(),
                     [&](const Operation& operation) { return operation.dir && (!described || !operation.x.empty()); });
}

Convolution Block::convolution_of(const Operation& operation) {
  const auto list = [&](std::string_view key, std::string_view other_key) {
    return pytorch::values_in(field(operation.convolution, key, other_key));
  };
  return {*operation.dir,
          std::string(field(operation.dir == Direction::bwd_data ? operation.y : operation.x, "dataType", "type")),
          tensor_of(operation.x),
          tensor_of(operation.w),
          tensor_of(operation.y),
          list("padA", "lowerPadA"),
          list("padA", "upperPadA"),
          list("strideA", "filterStrideA"),
          list("dilationA", "upscaleA")};
}

Step Block::step_of(const Operation& operation) {
  const auto number = [&](std::string_view key) { return to_real(field(operation.pointwise, key)); };
  Step step{.mode = std::string(text_after(field(operation.pointwise, "mode"), "CUDNN_POINTWISE_").value_or("other")),
            .inputs = {tensor_of(operation.x)},
            .output = tensor_of(operation.y).id,
            .lower_clip = number("ReluLowerClip"),
            .upper_clip = number("ReluUpperClip"),
            .slope = number("ReluLowerClipSlope")};
  if (!operation.b.empty()) step.inputs.push_back(tensor_of(operation.b));
  for (const std::string_view key : {"alpha1", "alpha2"})
    step.scales.push_back(to_real(field(operation.scales, key)).value_or(1));
  return step;
}

// cudnnConvolutionBiasActivationForward has its epilogue among its own arguments.
std::string Block::read_own_epilogue(const Operation& operation, Epilogue& epilogue) {
  const std::string_view mode = field(operation.pointwise, "mode");
  const auto residual_scale = to_real(field(operation.scales, "alpha2"));
  if (!residual_scale || mode.empty()) return "its epilogue, which the log does not describe";
  epilogue = {.bias = true, .residual = *residual_scale != 0};
  if (mode == "CUDNN_ACTIVATION_RELU") {
    epilogue.activation = Activation::relu;
  } else if (mode == "CUDNN_ACTIVATION_CLIPPED_RELU" && to_real(field(operation.pointwise, "coef")) == 6) {
    epilogue.activation = Activation::relu6;
  } else if (mode != "CUDNN_ACTIVATION_IDENTITY") {
    return "its activation " + in_quotes(mode);
  }
  return epilogue.residual && *residual_scale != 1 ? "the scale of its residual" : "";
}

std::vector<Block::Layer> Block::layers() const {
  std::vector<Step> steps;
  for (const Operation& operation : operations_) {
    if (!operation.dir) steps.push_back(step_of(operation));
  }
  std::vector<Layer> found;
  for (const Operation& operation : operations_) {
    if (!operation.dir) continue;
    const Convolution convolution = convolution_of(operation);
    Layer& layer = found.emplace_back(Layer{problem_of(convolution)});
    layer.unread = operation.is_fused && layer.problem.dir == Direction::fwd
                       ? read_own_epilogue(operation, layer.problem.epilogue)
                       : read_epilogue(steps, convolution.y.id, layer.problem);
  }
  return found;
}

std::string Block::kernel() const {
  if (engine_.empty()) return "";
  std::string name = "eng" + engine_;
  for (const auto& [number, text] : knobs_) name += text;
  return name;
}

}  // namespace convrig::formats::cudnn

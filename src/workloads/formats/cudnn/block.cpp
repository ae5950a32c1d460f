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

Dtype dtype_of_data(std::string_view type) {
  constexpr std::pair<std::string_view, Dtype> kTypes[] = {
      {"DOUBLE", Dtype::f64}, {"FLOAT", Dtype::f32}, {"HALF", Dtype::f16},        {"BFLOAT16", Dtype::bf16},
      {"INT8", Dtype::i8},    {"UINT8", Dtype::i8},  {"FP8_E4M3", Dtype::f8e4m3}, {"FP8_E5M2", Dtype::f8e5m2}};
  for (const auto& [word, dtype] : kTypes) {
    if (type == fmt::format("CUDNN_DATA_{}", word)) return dtype;
  }
  throw Refusal("a problem record cannot state the type {}", in_quotes(type));
}

struct Tensor {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::string_view format;  // In place of strides, for a filter.

  // Nothing where both layouts are the same memory.
  std::optional<Layout> layout() const {
    const auto axis = std::find_if(sizes.begin() + 2, sizes.end(), [](int64_t size) { return size > 1; });
    if (sizes[1] == 1 || axis == sizes.end()) return std::nullopt;
    if (strides.size() != sizes.size()) return format == "CUDNN_TENSOR_NHWC" ? Layout::nhwc : Layout::nchw;
    return strides[1] < strides[static_cast<size_t>(axis - sizes.begin())] ? Layout::nhwc : Layout::nchw;
  }
};

template <typename Fields>
Tensor tensor_of(const Fields& fields) {
  return {pytorch::values_in(field(fields, "dimA")), pytorch::values_in(field(fields, "strideA")),
          field(fields, "format")};
}

void read_layouts(const Tensor& x, const Tensor& w, const Tensor& y, Problem& problem) {
  const bool seems_last = w.format == "CUDNN_TENSOR_NHWC" || pytorch::is_channels_last(x.sizes, x.strides);
  problem.layout =
      x.layout().value_or(y.layout().value_or(w.layout().value_or(seems_last ? Layout::nhwc : Layout::nchw)));
  problem.filter_layout = w.layout().value_or(problem.layout);
  problem.out_layout = y.layout().value_or(problem.layout);
}

}  // namespace

Block::Block(std::optional<Direction> dir) {
  if (dir) operations_.push_back({dir});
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
    operations_.push_back({direction_of_operation(text)});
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
  } else if (!operations_.empty()) {
    const std::string_view tensor = key.starts_with('d') ? key.substr(1) : key;  // A gradient is "dxDesc".
    section_ = tensor == "xDesc"   ? &Operation::x
               : tensor == "wDesc" ? &Operation::w
               : tensor == "yDesc" ? &Operation::y
               : key == "convDesc" ? &Operation::convolution
                                   : nullptr;
    section_indent_ = indent;
  }
}

bool Block::has_convolution(bool described) const {
  return std::any_of(operations_.begin(), operations_.end(),
                     [&](const Operation& operation) { return operation.dir && (!described || !operation.x.empty()); });
}

bool Block::has_other_operations() const {
  return std::any_of(operations_.begin(), operations_.end(), [](const Operation& operation) { return !operation.dir; });
}

Problem Block::problem_of(const Operation& operation) {
  const Tensor x = tensor_of(operation.x);
  const Tensor w = tensor_of(operation.w);
  const Tensor y = tensor_of(operation.y);
  if (x.sizes.size() < 3 || w.sizes.size() != x.sizes.size() || y.sizes.size() != x.sizes.size()) {
    throw Refusal("the call does not give the sizes of its three tensors");
  }
  if (w.sizes[1] < 1 || x.sizes[1] % w.sizes[1] != 0) {
    throw Refusal("the filter's {} channels do not divide the input's {}", w.sizes[1], x.sizes[1]);
  }
  Problem problem{
      .dir = *operation.dir, .n = x.sizes[0], .c = x.sizes[1], .k = w.sizes[0], .groups = x.sizes[1] / w.sizes[1]};
  problem.dtype =
      dtype_of_data(field(problem.dir == Direction::bwd_data ? operation.y : operation.x, "dataType", "type"));
  read_layouts(x, w, y, problem);
  for (size_t i = 2; i < x.sizes.size(); ++i) problem.axes.push_back({.input = x.sizes[i], .filter = w.sizes[i]});
  const auto read_list = [&](int64_t Axis::*member, std::string_view key, std::string_view other_key) {
    const std::vector<int64_t> values = pytorch::values_in(field(operation.convolution, key, other_key));
    if (values.size() != problem.axes.size()) throw Refusal("the call's {} does not have a value for each axis", key);
    for (size_t i = 0; i < values.size(); ++i) problem.axes[i].*member = values[i];
  };
  read_list(&Axis::pad_begin, "padA", "lowerPadA");
  read_list(&Axis::pad_end, "padA", "upperPadA");
  read_list(&Axis::stride, "strideA", "filterStrideA");
  read_list(&Axis::dilation, "dilationA", "upscaleA");
  validate(problem);
  if (const std::vector<int64_t> logged(y.sizes.begin() + 2, y.sizes.end()); logged != problem.outputs()) {
    throw Refusal("the call's output is {}, but its sizes and pads give {}", fmt::join(logged, "x"),
                  fmt::join(problem.outputs(), "x"));
  }
  return problem;
}

std::vector<Problem> Block::problems() const {
  std::vector<Problem> found;
  for (const Operation& operation : operations_) {
    if (operation.dir) found.push_back(problem_of(operation));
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

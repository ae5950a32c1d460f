#include "models/worker/convolution_call.h"

#include <algorithm>

#include "workloads/formats/pytorch/operation.h"

namespace convrig::models {
namespace {

Record::Integers call_list(const Record& call, std::string_view key) {
  return call.integers(key).value_or(Record::Integers());
}

// One value serves every axis.
int64_t on_axis(const Record& call, std::string_view key, size_t axis, int64_t otherwise) {
  const Record::Integers values = call_list(call, key);
  return values.empty() ? otherwise : values[std::min(axis, values.size() - 1)];
}

// Paddle may give both ends of each axis, or the name of a rule.
void set_padding(const Record& call, size_t index, size_t rank, Axis& axis) {
  const std::string rule = call.text("padding_rule");
  const bool both_ends = call_list(call, "padding").size() == 2 * rank;
  if (rule == "SAME") {
    axis.dilation = 1;
    const int64_t stride = std::max<int64_t>(axis.stride, 1);
    const int64_t total = std::max<int64_t>((axis.input - 1) / stride * stride + axis.filter - axis.input, 0);
    axis.pad_begin = total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else if (rule != "VALID") {
    axis.pad_begin = on_axis(call, "padding", both_ends ? 2 * index : index, 0);
    axis.pad_end = on_axis(call, "padding", both_ends ? 2 * index + 1 : index, 0);
  }
}

Problem problem_of_paddle_call(const Record& call) {
  if (call.find("unsupported") != nullptr) throw Refusal("{} is no ordinary convolution", call.text("unsupported"));
  Record::Integers input = call_list(call, "input");
  const Record::Integers weight = call_list(call, "weight");
  if (input.size() < 3 || input.size() != weight.size()) throw Refusal("its input and weight differ in rank");
  const bool channels_last = call.text("format").ends_with('C');
  if (channels_last) std::rotate(input.begin() + 1, input.end() - 1, input.end());

  Problem problem{.dtype = parse_dtype(call.text("dtype"), "dtype"),
                  .layout = channels_last ? Layout::nhwc : Layout::nchw,
                  .n = input[0],
                  .c = input[1],
                  .groups = call.integer("groups").value_or(1),
                  .transposed = call.flag("transposed").value_or(false)};
  problem.out_layout = problem.layout;
  problem.k = problem.transposed ? weight[1] * problem.groups : weight[0];
  const size_t rank = input.size() - 2;
  for (size_t i = 0; i < rank; ++i) {
    Axis axis{.input = input[i + 2],
              .filter = weight[i + 2],
              .stride = on_axis(call, "stride", i, 1),
              .dilation = on_axis(call, "dilation", i, 1)};
    set_padding(call, i, rank, axis);
    if (problem.transposed) {
      const int64_t size = on_axis(call, "output_size", i, 0);
      axis.output_pad = size > 0 ? size - problem.output(axis) : on_axis(call, "output_padding", i, 0);
    }
    problem.axes.push_back(axis);
  }
  validate(problem);
  return problem;
}

}  // namespace

Problem problem_of_call(Framework framework, const Record& call) {
  if (framework == Framework::paddle) return problem_of_paddle_call(call);
  return formats::pytorch::call_of("aten::convolution", formats::pytorch::reported_arguments(call)).layer;
}

}  // namespace convrig::models

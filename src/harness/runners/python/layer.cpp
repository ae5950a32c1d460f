#include "harness/runners/python/layer.h"

#include <algorithm>

#include "core/lowering.h"

namespace convrig::runners::python {
namespace {

// A transposed layer that ConvTranspose cannot state is run as the ordinary convolution that computes it.
Problem as_pytorch_states_it(const Problem& problem) {
  Problem stated = with_symmetric_pad(problem).value_or(problem);
  const auto fits = [](const Axis& axis) {
    return axis.pad_begin == axis.pad_end && axis.output_pad < std::max(axis.stride, axis.dilation);
  };
  return std::all_of(stated.axes.begin(), stated.axes.end(), fits) ? stated : without_transposition(stated);
}

void add_tensor(Record& request, const std::string& role, Record::Integers shape, const Record::Integers& axes,
                Layout layout) {
  shape.insert(shape.end(), axes.begin(), axes.end());
  request.add(role + "_shape", shape);
  request.add(role + "_channels_last", layout != Layout::nchw);
}

}  // namespace

Layer::Layer(const Problem& problem) : lowered_(convrig::lowered(problem)), stated_(as_pytorch_states_it(problem)) {
  if (problem.dtype == Dtype::i8) throw Refusal("PyTorch's convolution layers have no i8");
  if (stated_.epilogue.on_input)
    throw Refusal("ConvTranspose cannot state this padding, so it cannot take the epilogue");
  if (problem.groups > 1 && (problem.layout == Layout::gnhwc || problem.out_layout == Layout::gnhwc)) {
    throw Refusal("a PyTorch tensor cannot be in gnhwc; --layout replaces it");
  }
}

bool Layer::can_state(const Problem& problem) {
  try {
    const Layer layer(problem);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

Record Layer::request(std::string_view op) const {
  const Problem& p = stated_;
  Record request;
  request.add_text("op", op);
  request.add_text("dir", name(p.dir));
  request.add_text("dtype", name(p.dtype));
  add_tensor(request, "input", {p.n, p.c}, p.along(&Axis::input), p.layout);
  add_tensor(request, "weight", {p.transposed ? p.c : p.k, (p.transposed ? p.k : p.c) / p.groups},
             p.along(&Axis::filter), p.filter_layout);
  add_tensor(request, "output", {p.n, p.k}, p.outputs(), p.out_layout);

  Record::Integers padding;
  Record::Integers extra_begin;
  Record::Integers extra_end;
  for (const Axis& axis : p.axes) {
    padding.push_back(std::min(axis.pad_begin, axis.pad_end));
    extra_begin.push_back(axis.pad_begin - padding.back());
    extra_end.push_back(axis.pad_end - padding.back());
  }
  request.add("padding", padding);
  request.add("extra_begin", extra_begin);
  request.add("extra_end", extra_end);
  request.add("stride", p.along(&Axis::stride));
  request.add("dilation", p.along(&Axis::dilation));
  request.add("transposed", p.transposed);
  request.add("output_padding", p.along(&Axis::output_pad));
  request.add("groups", p.groups);
  if (p.epilogue.bias) add_tensor(request, "bias", {1, p.k}, {}, Layout::nchw);
  if (p.epilogue.residual) add_tensor(request, "residual", {p.n, p.k}, p.outputs(), p.out_layout);
  request.add_text("activation", name(p.epilogue.activation));
  request.add("slope", p.epilogue.slope);
  return request;
}

void Layer::add_offsets(Record& request, const Operands& operands, const char* block) const {
  const auto offset = [&](Role role) -> int64_t { return static_cast<const char*>(operands[role].data) - block; };
  request.add("input_offset", offset(stated_.transposed ? kY : kX));
  request.add("weight_offset", offset(kW));
  request.add("output_offset", offset(stated_.transposed ? kX : kY));
  if (stated_.epilogue.bias) request.add("bias_offset", offset(kBias));
  if (stated_.epilogue.residual) request.add("residual_offset", offset(kResidual));
}

}  // namespace convrig::runners::python

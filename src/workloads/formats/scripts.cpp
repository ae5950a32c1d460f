#include "workloads/formats/scripts.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/lowering.h"
#include "support/record.h"

namespace convrig::formats::scripts {
namespace {

constexpr std::string_view kTorchPrelude = R"("""Builds, runs and times convolutions in PyTorch. Written by convrig."""

import statistics
import time

import torch
import torch.nn.functional as F

# Autograd's thread for a GPU can abort the process, if it is still busy when Python exits.
torch.autograd.set_multithreading_enabled(False)
device = torch.device(DEVICE)
synchronize = getattr(torch, device.type).synchronize if device.type != "cpu" else lambda device: None
print("torch", torch.__version__, "on", torch.cuda.get_device_name(device) if device.type == "cuda" else device)


def run(direction, layer, x, w, y, dtype, channels_last=False, tf32=False):
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = tf32
    last = torch.channels_last if len(x) == 4 else torch.channels_last_3d
    memory_format = last if channels_last else torch.contiguous_format
    x, w, dy = (torch.randn(shape).to(device, dtype, memory_format=memory_format) for shape in (x, w, y))
    leaf = {"fwd": None, "bwd_data": x, "bwd_weight": w}[direction]
    if leaf is not None:
        leaf.requires_grad_()
    y = layer(x, w)
    assert y.shape == dy.shape, y.shape

    times = []
    while len(times) < 4 or (len(times) < 100 and sum(times) < 0.5):
        synchronize(device)
        start = time.perf_counter()
        result = layer(x, w) if leaf is None else torch.autograd.grad(y, leaf, dy, retain_graph=True)[0]
        synchronize(device)
        times.append(time.perf_counter() - start)
    shapes = f"input {list(x.shape)} weight {list(w.shape)} output {list(y.shape)} result {list(result.shape)}"
    print(f"{direction}: {shapes}: {statistics.median(times[1:]) * 1e6:.1f} us a call, launch included")

)";

constexpr std::string_view kPaddlePrelude = R"("""Builds, runs and times convolutions in Paddle. Written by convrig."""

import statistics
import time

import paddle
import paddle.nn.functional as F

paddle.set_device(DEVICE)
device = paddle.get_device()
synchronize = paddle.device.synchronize if device != "cpu" else lambda: None
print("paddle", paddle.__version__, "on", device)


def run(direction, layer, x, w, y, dtype, tf32=False):
    paddle.seed(0)
    if device.startswith("gpu"):
        paddle.base.core.set_cudnn_switch(tf32)
    x, w, dy = (paddle.randn(shape).astype(dtype) for shape in (x, w, y))
    leaf = {"fwd": None, "bwd_data": x, "bwd_weight": w}[direction]
    if leaf is not None:
        leaf.stop_gradient = False
    y = layer(x, w)
    assert y.shape == dy.shape, y.shape

    times = []
    while len(times) < 4 or (len(times) < 100 and sum(times) < 0.5):
        synchronize()
        start = time.perf_counter()
        result = layer(x, w) if leaf is None else paddle.grad(y, leaf, dy, retain_graph=True)[0]
        synchronize()
        times.append(time.perf_counter() - start)
    shapes = f"input {list(x.shape)} weight {list(w.shape)} output {list(y.shape)} result {list(result.shape)}"
    print(f"{direction}: {shapes}: {statistics.median(times[1:]) * 1e6:.1f} us a call, launch included")

)";

struct Framework {
  std::string_view prelude;
  std::string_view usual_device;  // The Python that takes the place of DEVICE in the prelude.
  Problem (*restate)(const Problem&);
  std::string (*call)(const Problem& stated);
};

std::string_view python_dtype(Dtype dtype, std::string_view framework) {
  constexpr std::string_view kDtypes[] = {"float64", "float32", "float32", "float16", "bfloat16"};
  if (static_cast<size_t>(dtype) >= std::size(kDtypes)) {
    throw Refusal("{} has no plain {} convolution", framework, name(dtype));
  }
  return kDtypes[static_cast<size_t>(dtype)];
}

// The frameworks take one layout, and choose the filter's and the output's themselves.
Problem in_one_layout(const Problem& original, std::string_view framework) {
  python_dtype(original.dtype, framework);
  Problem problem = without_gnhwc(original, framework);
  problem.set_layouts(problem.layout);
  return problem;
}

std::string shape_arguments(const Problem& problem, bool channels_listed_last) {
  const auto shape = [](int64_t outer, int64_t channels, std::vector<int64_t> sizes, bool last) {
    sizes.insert(last ? sizes.end() : sizes.begin(), channels);
    sizes.insert(sizes.begin(), outer);
    return bracketed(sizes);
  };
  const auto [outer, inner] = problem.transposed ? std::pair(problem.c, problem.k) : std::pair(problem.k, problem.c);
  return fmt::format("x={}, w={}, y={}", shape(problem.n, problem.c, problem.along(&Axis::input), channels_listed_last),
                     shape(outer, inner / problem.groups, problem.along(&Axis::filter), false),
                     shape(problem.n, problem.k, problem.outputs(), channels_listed_last));
}

std::string layer_arguments(const Problem& problem, const std::vector<int64_t>& padding) {
  std::string text =
      fmt::format("stride={}, padding={}, dilation={}, groups={}", bracketed(problem.along(&Axis::stride)),
                  bracketed(padding), bracketed(problem.along(&Axis::dilation)), problem.groups);
  return problem.transposed ? text + ", output_padding=" + bracketed(problem.along(&Axis::output_pad)) : text;
}

std::string run_call(const Problem& problem, std::string_view layer, std::string_view shapes, std::string_view types,
                     std::string_view more_tensors = "") {
  return fmt::format("\n# {}\nrun(\n    \"{}\",\n    lambda x, w{}: {},\n    {},\n    {}{},\n)\n", describe(problem),
                     name(problem.dir), more_tensors, layer, shapes, types,
                     problem.dtype == Dtype::tf32 ? ", tf32=True" : "");
}

Problem as_torch_states_it(const Problem& original) {
  if (original.dir != Direction::fwd && original.is_fused()) throw Refusal("the script makes no gradient of a bias");
  Problem problem = in_one_layout(with_symmetric_pad(original).value_or(original), "PyTorch");
  for (const Axis& axis : problem.axes) {
    if (axis.output_pad >= std::max(axis.stride, axis.dilation)) {
      throw Refusal("PyTorch needs output padding below the stride or the dilation");
    }
  }
  // Channels-last starts at two axes.
  return problem.layout == Layout::nhwc ? with_two_axes_or_more(problem) : problem;
}

// As arguments of the layer's lambda, whose defaults are made once.
std::string epilogue_tensors(const Problem& problem) {
  const std::string place = fmt::format("device, torch.{}", python_dtype(problem.dtype, "PyTorch"));
  std::string text = problem.epilogue.bias ? fmt::format(", b=torch.randn({}).to({})", problem.k, place) : "";
  if (!problem.epilogue.residual) return text;
  const std::string_view last = problem.rank() == 2 ? "channels_last" : "channels_last_3d";
  return text + fmt::format(", z=torch.randn({}, {}, {}).to({}, memory_format=torch.{})", problem.n, problem.k,
                            fmt::join(problem.outputs(), ", "), place,
                            problem.layout == Layout::nhwc ? last : "contiguous_format");
}

std::string with_residual_and_activation(std::string layer, const Epilogue& epilogue) {
  if (epilogue.residual) layer += " + z";
  if (epilogue.activation == Activation::leaky_relu) layer += fmt::format(", {}", epilogue.slope);
  return epilogue.activation == Activation::none ? layer : fmt::format("F.{}({})", name(epilogue.activation), layer);
}

// PyTorch pads both ends alike. The rest is added to the input, as its own padding="same" does, or cut from a
// transposed layer's output.
std::string torch_call(const Problem& problem) {
  std::vector<int64_t> common;
  std::vector<int64_t> rest;
  for (const Axis& axis : problem.axes) {
    common.push_back(std::min(axis.pad_begin, axis.pad_end));
    const int64_t sign = problem.transposed ? -1 : 1;
    rest.insert(rest.begin(), {sign * (axis.pad_begin - common.back()), sign * (axis.pad_end - common.back())});
  }
  const auto padded = [&](bool applies, const std::string& tensor) {
    return applies && problem.has_asymmetric_pad() ? fmt::format("F.pad({}, {})", tensor, bracketed(rest)) : tensor;
  };
  const std::string layer = fmt::format("F.conv{}{}d({}, w, {}{})", problem.transposed ? "_transpose" : "",
                                        problem.rank(), padded(!problem.transposed, "x"),
                                        problem.epilogue.bias ? "b, " : "", layer_arguments(problem, common));
  return run_call(problem, with_residual_and_activation(padded(problem.transposed, layer), problem.epilogue),
                  shape_arguments(problem, false),
                  fmt::format("dtype=torch.{}{}", python_dtype(problem.dtype, "PyTorch"),
                              problem.layout == Layout::nhwc ? ", channels_last=True" : ""),
                  epilogue_tensors(problem));
}

Problem as_paddle_states_it(const Problem& original) {
  const Problem problem = in_one_layout(original, "Paddle");
  for (const Axis& axis : problem.axes) {
    if (axis.output_pad >= axis.stride) throw Refusal("Paddle needs output padding below the stride");
  }
  // Its 1D functions only reshape to 2D, and mishandle some paddings on the way.
  return with_two_axes_or_more(problem);
}

std::string paddle_call(const Problem& problem) {
  std::vector<int64_t> padding;
  for (const Axis& axis : problem.axes) {
    padding.push_back(axis.pad_begin);
    if (problem.has_asymmetric_pad()) padding.push_back(axis.pad_end);
  }
  const bool last = problem.layout == Layout::nhwc;
  const std::string_view axes = problem.rank() == 2 ? "HW" : "DHW";
  const std::string layer = fmt::format("F.conv{}d{}(x, w, {}, data_format=\"N{}{}{}\")", problem.rank(),
                                        problem.transposed ? "_transpose" : "", layer_arguments(problem, padding),
                                        last ? "" : "C", axes, last ? "C" : "");
  return run_call(problem, layer, shape_arguments(problem, last),
                  fmt::format("dtype=\"{}\"", python_dtype(problem.dtype, "Paddle")));
}

constexpr Framework kTorch{kTorchPrelude, R"("cuda" if torch.cuda.is_available() else "cpu")", as_torch_states_it,
                           torch_call};
constexpr Framework kPaddle{kPaddlePrelude, "paddle.get_device()", as_paddle_states_it, paddle_call};

std::string prelude_for(const Framework& framework, std::string_view device) {
  return replaced(framework.prelude, "DEVICE",
                  device.empty() ? std::string(framework.usual_device) : json_string(device));
}

void write_script(const Framework& framework, const Workload& workload, WriteContext& writing) {
  writing.text = prelude_for(framework, writing.options().device);
  writing.for_each(writing.restated(workload, framework.restate), [&](const Entry& entry) {
    writing.text += framework.call(entry.problem);
    writing.drop_usage(entry);
  });
}

}  // namespace

void write_torch(const Workload& workload, WriteContext& writing) {
  writing.states_epilogues();
  write_script(kTorch, workload, writing);
}

void write_paddle(const Workload& workload, WriteContext& writing) { write_script(kPaddle, workload, writing); }

}  // namespace convrig::formats::scripts

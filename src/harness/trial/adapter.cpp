#include "harness/trial/adapter.h"

#include <algorithm>

#include "core/epilogue_filter.h"
#include "core/lowering.h"
#include "harness/check/reference.h"

namespace convrig::trial {
namespace {

// The same memory and the same sums, in the terms that most back ends know.
Problem in_plainest_terms(Problem problem) {
  if (problem.filter_layout == Layout::gnhwc) problem.filter_layout = Layout::nhwc;
  for (Layout* layout : {&problem.layout, &problem.out_layout}) {
    if (*layout == Layout::gnhwc && problem.groups == 1) *layout = Layout::nhwc;
  }
  return with_symmetric_pad(problem).value_or(problem);
}

Problem with_pads_in_the_input(Problem problem) {
  for (Axis& axis : problem.axes) {
    const int64_t shared = std::min(axis.pad_begin, axis.pad_end);
    axis.input += axis.pad_begin + axis.pad_end - 2 * shared;
    axis.pad_begin = axis.pad_end = shared;
  }
  return problem;
}

Conversion conversion_to(const Problem& asked, Problem problem) {
  std::vector<std::string_view> changes;
  if (problem.dtype != asked.dtype) changes.push_back(name(problem.dtype));
  if (describe_layouts(problem) != describe_layouts(asked)) changes.push_back(name(problem.layout));
  if (problem.axes != asked.axes) changes.emplace_back("padded");
  return {std::move(problem), join(changes, " ")};
}

// The input's own layout comes first, so that the default kernel converts as little as it can.
std::vector<Conversion> in_uniform_layouts(const Problem& asked, Problem problem) {
  std::vector<Conversion> conversions;
  const bool last_first = problem.layout != Layout::nchw;
  for (const Layout layout : {last_first ? Layout::nhwc : Layout::nchw, last_first ? Layout::nchw : Layout::nhwc}) {
    problem.set_layouts(layout);
    if (problem != asked) conversions.push_back(conversion_to(asked, problem));
  }
  return conversions;
}

// As with a 1x1 filter, whose layouts are all one.
bool same_memory(const Tensor& a, const Tensor& b) {
  for (int d = 0; d < kDimensions; ++d) {
    if (a.size[d] != b.size[d] || (a.size[d] > 1 && a.stride[d] != b.stride[d])) return false;
  }
  return a.element == b.element;
}

// One tensor's way between the problem's buffer and a scratch buffer.
struct TensorCopy {
  Role role;
  bool is_result;
  std::array<int64_t, kMaxRank> border;  // Where the problem's tensor starts inside a padded one.

  Tensor inside(Tensor converted, const Tensor& own) const {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const int d = kDepth + axis;
      converted = converted.slice(d, border[static_cast<size_t>(axis)], own.size[d]);
    }
    return converted;
  }
};

std::vector<std::vector<Conversion>> tiers_of_convolution(const Problem& asked) {
  std::vector<std::vector<Conversion>> tiers{{{asked, ""}}, in_uniform_layouts(asked, asked)};
  // What a library offers for mixed layouts is seldom its best, so converting competes from the start.
  if ((asked.layout == Layout::nchw) != (asked.filter_layout == Layout::nchw) || asked.layout != asked.out_layout) {
    tiers[0].insert(tiers[0].end(), tiers[1].begin(), tiers[1].end());
    tiers.pop_back();
  }
  const auto add_tier = [&](const Problem& changed) { tiers.push_back(in_uniform_layouts(asked, changed)); };
  Problem wide = asked;
  wide.dtype = Dtype::f32;
  if (asked.has_asymmetric_pad()) add_tier(with_pads_in_the_input(asked));
  if (wide != asked) add_tier(wide);
  if (wide != asked && asked.has_asymmetric_pad()) add_tier(with_pads_in_the_input(wide));
  return tiers;
}

check::Kernel with_conversions(const Problem& problem, const Conversion& conversion, Launch launch, int64_t workspace,
                               check::DeviceOps& ops) {
  const Operands own = operands_of(problem);
  const Operands converted = operands_of(conversion.problem);
  check::Kernel kernel{.scratch = {workspace},
                       .sums_integers_as_floats = problem.dtype == Dtype::i8 && conversion.problem.dtype != Dtype::i8};
  std::vector<TensorCopy> copies;
  for (const Role role : {kX, kW, kY}) {
    if (same_memory(own[role], converted[role])) continue;
    TensorCopy& copy = copies.emplace_back(TensorCopy{role, role == result_role(problem.dir), {}});
    for (size_t i = 0; i < kMaxRank && role == kX; ++i) {
      copy.border[i] = three_axes(problem)[i].pad_begin - three_axes(conversion.problem)[i].pad_begin;
    }
    if (!copy.is_result) kernel.input_copies.push_back(kernel.scratch.size());
    kernel.scratch.push_back(converted[role].bytes());
  }

  const auto copy_inputs = [=, &ops](const Operands& operands, std::span<void* const> scratch) {
    Operands used = operands;
    for (size_t i = 0; i < copies.size(); ++i) {
      const TensorCopy& copy = copies[i];
      const Tensor& from = operands[copy.role];
      const Tensor& to = used[copy.role] = converted[copy.role].at(scratch[i + 1]);
      if (copy.is_result) continue;
      if (to.elements() > from.elements()) ops.set_bytes(to.data, to.bytes(), 0);
      ops.copy(from, copy.inside(to, from));
    }
    return used;
  };
  kernel.copy_inputs = copy_inputs;
  kernel.launch = [=, &ops, launch = std::move(launch)](const Operands& operands, std::span<void* const> scratch) {
    const Operands used = copy_inputs(operands, scratch);
    launch(used, scratch[0]);
    for (const TensorCopy& copy : copies) {
      const Tensor& to = operands[copy.role];
      if (copy.is_result) ops.copy(copy.inside(used[copy.role], to), to);
    }
  };
  return kernel;
}

check::Kernel with_epilogue_pass(const Problem& problem, check::Kernel kernel, check::DeviceOps& ops) {
  const bool sums = check::makes_bias_gradient(problem);
  if (sums)
    kernel.scratch.push_back(operands_of(problem)[kBias].elements() * check::kChannelSumSplits *
                             int64_t{sizeof(float)});
  kernel.launch = [=, &ops, convolve = std::move(kernel.launch)](const Operands& operands,
                                                                 std::span<void* const> scratch) {
    convolve({operands[kX], operands[kW], operands[kY]}, scratch);
    if (sums) return ops.sum_channels(operands[epilogue_role(problem)], operands[kBias], scratch.back());
    ops.apply_epilogue(check::epilogue_of(problem, operands));
  };
  return kernel;
}

}  // namespace

std::vector<std::vector<Conversion>> tiers_of(const Problem& problem, Abilities abilities) {
  const Problem asked = in_plainest_terms(problem);
  std::vector<std::vector<Conversion>> tiers = tiers_of_convolution(bare(asked));
  if (!abilities.conversions) tiers = {{tiers.front().front()}};
  if (!problem.is_fused()) return tiers;
  for (std::vector<Conversion>& tier : tiers) {
    for (Conversion& conversion : tier)
      conversion.label += fmt::format("{}{}", conversion.label.empty() ? "" : " ", kUnfused);
  }
  if (abilities.epilogues) tiers.front().insert(tiers.front().begin(), {asked, ""});
  return tiers;
}

check::Kernel adapted(const Problem& problem, const Conversion& conversion, Launch launch, int64_t workspace,
                      check::DeviceOps& ops) {
  check::Kernel kernel = with_conversions(problem, conversion, std::move(launch), workspace, ops);
  return conversion.problem.epilogue == problem.epilogue ? kernel : with_epilogue_pass(problem, std::move(kernel), ops);
}

}  // namespace convrig::trial

#include "workloads/formats/miopen/writer.h"

#include <algorithm>

#include "core/lowering.h"
#include "workloads/formats/miopen/command.h"

namespace convrig::formats::miopen {
namespace {

std::string_view base_of(Dtype dtype) {
  for (const auto& [base, stored] : kBases) {
    if (stored == (dtype == Dtype::tf32 ? Dtype::f32 : dtype)) return base;
  }
  throw Refusal("MIOpenDriver has no {}", name(dtype));
}

std::string layout_word(Layout layout, int rank) {
  if (layout == Layout::nchw) return rank == 2 ? "NCHW" : "NCDHW";
  return rank == 2 ? "NHWC" : "NDHWC";
}

Problem as_the_driver_states_it(const Problem& original) {
  if (original.epilogue != Epilogue{.bias = original.epilogue.bias})
    throw Refusal("MIOpenDriver's conv has no residual and no activation");
  const auto problem = with_symmetric_pad(with_two_axes_or_more(without_gnhwc(original, "MIOpenDriver")));
  if (!problem) throw Refusal("MIOpenDriver has no asymmetric padding");
  for (const Axis& axis : problem->axes) {
    if (axis.output_pad >= axis.stride) throw Refusal("MIOpenDriver needs output padding below the stride");
  }
  return *problem;
}

// MIOpen's log leaves out the usual layout. CK's run_conv_profiler.py insists on layouts, and fails on "-m conv".
enum class Style { log, shape_cell };

std::vector<std::string> arguments_in(Style style, const Problem& problem) {
  const Problem stated = as_the_driver_states_it(problem);
  std::vector<std::string> words{std::string(base_of(stated.dtype))};
  const auto add = [&](const char* flag, int64_t value) {
    if (value > std::numeric_limits<int32_t>::max()) {
      throw Refusal("MIOpenDriver reads {} as a 32-bit number, and {} does not fit", flag, value);
    }
    words.insert(words.end(), {flag, std::to_string(value)});
  };
  const auto add_axes = [&](int64_t Axis::*field, std::array<const char*, 3> flags) {
    const size_t skipped = flags.size() - stated.axes.size();
    for (size_t i = 0; i < stated.axes.size(); ++i) add(flags[skipped + i], stated.axes[i].*field);
  };

  add("-n", stated.n);
  add("-c", stated.c);
  add_axes(&Axis::input, {"--in_d", "-H", "-W"});
  add("-k", stated.k);
  add_axes(&Axis::filter, {"--fil_d", "-y", "-x"});
  add_axes(&Axis::pad_begin, {"--pad_d", "-p", "-q"});
  add_axes(&Axis::stride, {"--conv_stride_d", "-u", "-v"});
  add_axes(&Axis::dilation, {"--dilation_d", "-l", "-j"});
  if (stated.transposed) add_axes(&Axis::output_pad, {"--trans_output_pad_d", "-Y", "-X"});
  if (stated.rank() == 3) add("--spatial_dim", 3);
  if (style == Style::shape_cell || stated.layout != Layout::nchw || stated.has_mixed_layouts()) {
    words.insert(words.end(), {"--in_layout", layout_word(stated.layout, stated.rank())});
    words.insert(words.end(), {"--fil_layout", layout_word(stated.filter_layout, stated.rank())});
    words.insert(words.end(), {"--out_layout", layout_word(stated.out_layout, stated.rank())});
  }
  if (style == Style::log || stated.transposed) words.insert(words.end(), {"-m", stated.transposed ? "trans" : "conv"});
  add("-g", stated.groups);
  if (stated.dtype == Dtype::tf32) add("-M", 0);
  if (stated.epilogue.bias) add("-b", 1);
  add("-F", 1 << static_cast<int>(stated.dir));
  return words;
}

void write_lines(const Workload& workload, WriteContext& writing, Style style, std::string_view program) {
  writing.states_epilogues();
  const auto checked = [&](const Problem& problem) {
    arguments_in(style, problem);
    return as_the_driver_states_it(problem);
  };
  writing.for_each(writing.restated(workload, checked), [&](const Entry& entry) {
    writing.text += fmt::format("{}{} -t 1\n", program, join(arguments_in(style, entry.problem), " "));
    writing.drop_usage(entry);
  });
}

}  // namespace

std::vector<std::string> driver_arguments(const Problem& problem) { return arguments_in(Style::log, problem); }

void write(const Workload& workload, WriteContext& writing) {
  write_lines(workload, writing, Style::log, "MIOpenDriver ");
}

void write_shape_csv(const Workload& workload, WriteContext& writing) {
  writing.text += "Shape\n";
  write_lines(workload, writing, Style::shape_cell, "");
}

}  // namespace convrig::formats::miopen

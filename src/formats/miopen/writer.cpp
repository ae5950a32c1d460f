#include "formats/miopen/writer.h"

#include <algorithm>

#include "core/lowering.h"
#include "formats/miopen/command.h"

namespace convrig::formats::miopen {
namespace {

std::string_view base_of(Dtype dtype) {
  for (const auto& [base, stored] : kBases) {
    if (stored == (dtype == Dtype::tf32 ? Dtype::f32 : dtype)) return base;
  }
  throw Refusal("MIOpenDriver has no {}", name(dtype));
}

std::string layout_word(Layout layout, int rank) {
  if (layout == Layout::gnhwc) throw Refusal("MIOpenDriver has no gnhwc layout");
  if (layout == Layout::nchw) return rank == 2 ? "NCHW" : "NCDHW";
  return rank == 2 ? "NHWC" : "NDHWC";
}

Problem as_the_driver_states_it(const Problem& original) {
  const auto problem = with_symmetric_pad(with_two_axes_or_more(original));
  if (!problem) throw Refusal("MIOpenDriver has no asymmetric padding");
  for (const Axis& axis : problem->axes) {
    if (axis.output_pad >= axis.stride) throw Refusal("MIOpenDriver needs output padding below the stride");
  }
  return *problem;
}

}  // namespace

std::vector<std::string> driver_arguments(const Problem& problem) {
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
  if (stated.layout != Layout::nchw || stated.has_mixed_layouts()) {
    words.insert(words.end(), {"--in_layout", layout_word(stated.layout, stated.rank())});
    words.insert(words.end(), {"--fil_layout", layout_word(stated.filter_layout, stated.rank())});
    words.insert(words.end(), {"--out_layout", layout_word(stated.out_layout, stated.rank())});
  }
  words.emplace_back("-m");
  words.emplace_back(stated.transposed ? "trans" : "conv");
  add("-g", stated.groups);
  if (stated.dtype == Dtype::tf32) add("-M", 0);
  add("-F", 1 << static_cast<int>(stated.dir));
  return words;
}

void write(const Workload& workload, Writing& writing) {
  writing.for_each(workload, [&](const Entry& entry) {
    writing.text += fmt::format("MIOpenDriver {} -t 1\n", join(driver_arguments(entry.problem), " "));
    if (entry.count > 1) writing.dropped("counts: each problem is written once");
    if (entry.problem.rank() == 1) writing.dropped("1D problems: they are written as 2D with a height of 1");
    if (entry.problem.has_asymmetric_pad()) writing.dropped("asymmetric pads: equivalent symmetric ones are written");
  });
}

}  // namespace convrig::formats::miopen

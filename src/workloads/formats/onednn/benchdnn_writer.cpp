#include <algorithm>

#include "core/lowering.h"
#include "workloads/formats/onednn/benchdnn.h"
#include "workloads/formats/onednn/descriptor.h"
#include "workloads/formats/onednn/post_ops.h"

namespace convrig::formats::onednn {
namespace {

// What benchdnn will make of the problem's line: the end's padding survives only through the output size.
Problem as_benchdnn_states_it(const Problem& original) {
  if (original.epilogue.on_input)
    throw Refusal("a transposed layer keeps its epilogue only in a file of transposed layers");
  Problem stated = without_gnhwc(original, "benchdnn");
  stated.filter_layout = stated.layout;
  stated.axes = parse_descriptor(descriptor_of(stated), stated.transposed).problem.axes;
  return stated;
}

std::string_view type_option(const Problem& problem) {
  constexpr std::string_view kOptions[] = {"f64",     "f32",    "f32 --attr-fpmath=tf32", "f16", "bf16", "",
                                           "f8_e4m3", "f8_e5m2"};
  // The result's type is s32.
  constexpr std::string_view kIntegerOptions[] = {"s8:s8:s32", "s32:s8:s8", "s8:s32:s8"};
  return problem.dtype == Dtype::i8 ? kIntegerOptions[static_cast<size_t>(problem.dir)]
                                    : kOptions[static_cast<size_t>(problem.dtype)];
}

std::string arguments_for(const Problem& stated) {
  constexpr std::string_view kWords[] = {"FWD_D", "BWD_D", "BWD_W"};
  constexpr std::string_view kWordsWithBias[] = {"FWD_B", "", "BWD_WB"};
  const std::string post_ops = post_ops_of(stated.epilogue);
  const auto tag = [](Layout layout) { return layout == Layout::nchw ? "abx" : "axb"; };
  return fmt::format("--dir={} --dt={} --stag={} --dtag={}{} {}",
                     (stated.epilogue.bias ? kWordsWithBias : kWords)[static_cast<size_t>(stated.dir)],
                     type_option(stated), tag(stated.layout), tag(stated.out_layout),
                     post_ops.empty() ? "" : " --attr-post-ops=" + post_ops, descriptor_of(stated));
}

// The name carries the count. It keeps only characters that mean nothing to benchdnn or a shell.
std::string name_suffix(const Entry& entry) {
  if (entry.name.empty() && entry.count == 1) return "";
  std::string text = entry.name.empty() ? "conv" : entry.name;
  std::replace_if(
      text.begin(), text.end(),
      [](char c) {
        return !is_letter(c) && !is_digit(c) && !contains(".:/+-", {&c, 1});
      },
      '_');
  return fmt::format("_n\"{}{}\"", text, entry.count > 1 ? fmt::format("*{}", entry.count) : "");
}

}  // namespace

std::string benchdnn_command(const Problem& problem) {
  return fmt::format("benchdnn {} {}", problem.transposed ? "--deconv" : "--conv",
                     arguments_for(as_benchdnn_states_it(problem)));
}

void write_benchdnn(const Workload& workload, WriteContext& writing) {
  writing.states_epilogues();
  // One file is for one driver, so among ordinary layers a transposed one is written as its mirror.
  const auto is_transposed = [](const Entry& entry) { return entry.problem.transposed; };
  const bool deconv = !workload.empty() && std::all_of(workload.begin(), workload.end(), is_transposed);
  const Workload stated = writing.restated(workload, [&](const Problem& problem) {
    if ((problem.filter_layout == Layout::nchw) != (problem.layout == Layout::nchw)) {
      writing.dropped("a filter's layout: oneDNN chooses it");
    }
    return as_benchdnn_states_it(deconv ? problem : without_transposition(problem));
  });
  writing.text = fmt::format("# benchdnn {} --batch=FILE\n", deconv ? "--deconv" : "--conv");
  writing.for_each(stated, [&](const Entry& entry) {
    writing.text += fmt::format("--reset {}{}\n", arguments_for(entry.problem), name_suffix(entry));
    if (entry.observed) writing.dropped("observed times and kernels");
  });
}

}  // namespace convrig::formats::onednn

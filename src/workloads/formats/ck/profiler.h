#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/formats/write_context.h"

// ckProfiler's three grouped convolution operations, and their numeric codes, which differ between the three.
namespace convrig::formats::ck {

struct Settings {
  CkForm form = CkForm::of_2026;
  int64_t verify = 2;  ///< 0 for none, 1 against the CPU, 2 against the GPU where the build can.
  int64_t init = 2;    ///< 0 for none, 1 for integers, 2 for reals.
  bool log = false;    ///< Print the tensors after each check.
  bool time = true;
  /// Forward only. Without it, 64-bit indices are used just where a tensor needs them.
  bool wide_indices = false;
  /// Empty for the value that sweeps, in the spelling that the form and operation need.
  std::string split_k;
};

/// "grouped_conv_fwd" and so on.
std::string_view operation_name(Direction dir);
/// Takes the _tile and profile_ spellings too.
std::optional<Direction> direction_of_operation(std::string_view word);

/// The problem that ckProfiler will run for this one: a transposed layer is its mirror, and a 1D problem is 2D unless
/// it is dispatched as it is. The 2024 form has channels-first data only with a channels-last filter, and gets that.
/// Throws a Refusal for a problem that has no codes, or sizes beyond 32 bits.
Problem as_stated(const Problem& problem, CkForm form = CkForm::of_2026);

/// ckProfiler's arguments for as_stated(problem), from the operation's name on. Throws as that does.
std::vector<std::string> profiler_arguments(const Problem& problem, const Settings& settings = {});

/// An argument under its name in ck-json. A list has one value per axis.
struct Argument {
  std::string_view key;
  std::vector<std::string> values;
  bool is_list = false;
};

/// The arguments after the operation's name, for a problem that as_stated gave.
std::vector<Argument> named_arguments(const Problem& stated, const Settings& settings);

/// The six lists, in the order of the command line.
inline constexpr std::pair<std::string_view, int64_t Axis::*> kLists[] = {
    {"filter_spatial", &Axis::filter}, {"input_spatial", &Axis::input}, {"strides", &Axis::stride},
    {"dilations", &Axis::dilation},    {"left_pads", &Axis::pad_begin}, {"right_pads", &Axis::pad_end}};

/// Sets the dtype and layouts that these codes mean in the problem's direction. Throws a Refusal.
void apply_codes(int64_t dtype, int64_t layout, Problem& problem, Messages& messages);
/// Turns c and k from channels per group into totals. Throws a Refusal.
void multiply_channels(Problem& problem);

/// The workload as ckProfiler will run it. Warns once of each combination that it does not dispatch.
Workload restated_for_profiler(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::ck

#include "workloads/formats/ck/profiler.h"

#include <algorithm>
#include <limits>

#include "core/lowering.h"

namespace convrig::formats::ck {
namespace {

constexpr int64_t kLargestIndex = std::numeric_limits<int32_t>::max();
constexpr int kNone = -1;
using Codes = std::array<int, 3>;  // By direction.

struct DtypeRow {
  Dtype dtype;
  Codes codes;
  std::string_view mixed;  // What else the code stands for. Such a code is read, and never written.
};
constexpr DtypeRow kDtypeRows[] = {
    {Dtype::f32, {0, 0, 0}},
    {Dtype::f16, {1, 1, 1}},
    {Dtype::bf16, {2, 2, 5}},
    {Dtype::i8, {3, kNone, 4}},
    {Dtype::tf32, {8, 3, 6}},
    {Dtype::f8e4m3, {4, kNone, kNone}},
    {Dtype::f8e5m2, {5, kNone, kNone}},
    {Dtype::f8e4m3, {6, kNone, kNone}, "an f8e5m2 filter"},
    {Dtype::f8e5m2, {7, kNone, kNone}, "an f8e4m3 filter"},
    {Dtype::bf16, {kNone, kNone, 2}, "an f32 result"},
    {Dtype::f16, {kNone, kNone, 3}, "8-bit arithmetic"},
};

struct LayoutRow {
  Layout data;
  Layout filter;
  Codes codes;
  Codes codes_of_2024;
};
constexpr LayoutRow kLayoutRows[] = {
    {Layout::gnhwc, Layout::gnhwc, {0, 0, 1}, {0, 0, 1}},
    {Layout::nhwc, Layout::nhwc, {1, 1, 2}, {1, 1, 2}},
    {Layout::nchw, Layout::nhwc, {2, 2, 3}, {2, kNone, 3}},
    {Layout::nchw, Layout::nchw, {3, 3, 4}, {kNone, kNone, kNone}},
};

// The branches of the 2026 front end. Each list is a string of digits. The 1D channels-last forward one is left
// out: CK has no instance for it.
struct Branch {
  Direction dir;
  std::string_view layouts;
  std::string_view ranks;
  std::string_view dtypes;
};
constexpr Branch kBranches[] = {
    {Direction::fwd, "0", "123", "01238"},      {Direction::fwd, "1", "23", "01238"},
    {Direction::fwd, "1", "3", "4567"},         {Direction::fwd, "23", "2", "0128"},
    {Direction::fwd, "3", "3", "0128"},         {Direction::bwd_data, "012", "23", "0123"},
    {Direction::bwd_data, "3", "2", "0123"},    {Direction::bwd_weight, "1", "123", "0126"},
    {Direction::bwd_weight, "1", "3", "4"},     {Direction::bwd_weight, "2", "23", "01256"},
    {Direction::bwd_weight, "2", "3", "34"},    {Direction::bwd_weight, "3", "23", "15"},
    {Direction::bwd_weight, "4", "23", "0156"},
};

int code_for(const Problem& problem, const Codes& codes) { return codes[static_cast<size_t>(problem.dir)]; }

int dtype_code(const Problem& problem, CkForm form) {
  for (const DtypeRow& row : kDtypeRows) {
    if (row.dtype != problem.dtype || !row.mixed.empty() || code_for(problem, row.codes) == kNone) continue;
    if (row.dtype == Dtype::tf32 && form == CkForm::of_2024) throw Refusal("the 2024 ckProfiler has no tf32");
    return code_for(problem, row.codes);
  }
  throw Refusal("{} has no {}", operation_name(problem.dir), name(problem.dtype));
}

int layout_code(const Problem& problem, CkForm form) {
  for (const LayoutRow& row : kLayoutRows) {
    if (row.data != problem.layout || row.data != problem.out_layout || row.filter != problem.filter_layout) continue;
    const int code = code_for(problem, form == CkForm::of_2024 ? row.codes_of_2024 : row.codes);
    if (code == kNone) throw Refusal("the 2024 {} has no channels-first layout", operation_name(problem.dir));
    return code;
  }
  throw Refusal("CK has no layout for input, filter and output in {}", describe_layouts(problem));
}

bool has_branch(const Problem& problem, CkForm form) {
  const int dtype = dtype_code(problem, form);
  const int layout = layout_code(problem, form);
  const auto lists = [](std::string_view digits, int value) {
    return digits.find(static_cast<char>('0' + value)) != std::string_view::npos;
  };
  return std::any_of(std::begin(kBranches), std::end(kBranches), [&](const Branch& branch) {
    return branch.dir == problem.dir && lists(branch.layouts, layout) && lists(branch.ranks, problem.rank()) &&
           lists(branch.dtypes, dtype);
  });
}

void require_32_bits(const Problem& problem) {
  int64_t largest = std::max({problem.groups, problem.n, problem.c / problem.groups, problem.k / problem.groups});
  for (const Axis& axis : problem.axes) {
    for (const auto& [key, field] : kLists) largest = std::max(largest, axis.*field);
  }
  if (largest > kLargestIndex) throw Refusal("ckProfiler reads 32-bit numbers, and {} does not fit", largest);
}

}  // namespace

std::string_view operation_name(Direction dir) {
  constexpr std::string_view kOperations[] = {"grouped_conv_fwd", "grouped_conv_bwd_data", "grouped_conv_bwd_weight"};
  return kOperations[static_cast<size_t>(dir)];
}

std::optional<Direction> direction_of_operation(std::string_view word) {
  constexpr std::string_view kPrefix = "profile_";
  constexpr std::string_view kSuffix = "_tile";
  if (word.size() < operation_name(Direction::fwd).size()) return std::nullopt;  // Every word of a log comes here.
  if (word.starts_with(kPrefix)) word.remove_prefix(kPrefix.size());
  if (word.ends_with(kSuffix)) word.remove_suffix(kSuffix.size());
  for (const Direction dir : kDirections) {
    if (equal_ignoring_case(word, operation_name(dir))) return dir;
  }
  return std::nullopt;
}

Problem as_stated(const Problem& problem, CkForm form) {
  Problem stated = without_transposition(problem);
  if (stated.filter_layout != Layout::nchw || (form == CkForm::of_2024 && stated.layout == Layout::nchw)) {
    stated.filter_layout = stated.layout == Layout::gnhwc ? Layout::gnhwc : Layout::nhwc;  // Both are GKYXC.
  }
  require_32_bits(stated);
  return has_branch(stated, form) ? stated : with_two_axes_or_more(stated);
}

std::vector<Argument> named_arguments(const Problem& stated, const Settings& settings) {
  std::vector<Argument> arguments;
  const auto add = [&](std::string_view key, int64_t value) { arguments.push_back({key, {std::to_string(value)}}); };
  add("data_type", dtype_code(stated, settings.form));
  add("layout", layout_code(stated, settings.form));
  if (stated.dir == Direction::fwd) {
    const int64_t elements = std::max({stated.input_elements(), stated.filter_elements(), stated.output_elements()});
    add("index_type", settings.wide_indices || elements > kLargestIndex ? 1 : 0);
  }
  add("verify", settings.verify);
  add("init", settings.init);
  add("log", settings.log ? 1 : 0);
  add("time", settings.time ? 1 : 0);
  add("num_dim_spatial", stated.rank());
  add("G", stated.groups);
  add("N", stated.n);
  add("K", stated.k / stated.groups);
  add("C", stated.c / stated.groups);
  for (const auto& [key, field] : kLists) {
    arguments.push_back({.key = key, .is_list = true});
    for (const Axis& axis : stated.axes) arguments.back().values.push_back(std::to_string(axis.*field));
  }
  const bool is_2026 = settings.form == CkForm::of_2026;
  if (stated.dir == Direction::bwd_weight || (stated.dir == Direction::bwd_data && is_2026)) {
    // "all" ends any other operation with an uncaught exception, and -1 tries just one value in this one.
    const char* sweep = stated.dir == Direction::bwd_weight && is_2026 ? "all" : "-1";
    arguments.push_back({"split_k", {settings.split_k.empty() ? sweep : settings.split_k}});
  }
  return arguments;
}

std::vector<std::string> profiler_arguments(const Problem& problem, const Settings& settings) {
  const Problem stated = as_stated(problem, settings.form);
  std::vector<std::string> words{std::string(operation_name(stated.dir))};
  for (const Argument& argument : named_arguments(stated, settings)) {
    words.insert(words.end(), argument.values.begin(), argument.values.end());
  }
  return words;
}

void apply_codes(int64_t dtype, int64_t layout, Problem& problem, Messages& messages) {
  const auto find = [&](const auto& rows, int64_t code, std::string_view what) -> const auto& {
    for (const auto& row : rows) {
      if (code != kNone && code_for(problem, row.codes) == code) return row;
    }
    throw Refusal("{} runs no {} {}", operation_name(problem.dir), what, code);
  };
  const DtypeRow& types = find(kDtypeRows, dtype, "data type");
  const LayoutRow& layouts = find(kLayoutRows, layout, "layout");
  problem.dtype = types.dtype;
  problem.set_layouts(layouts.data);
  problem.filter_layout = layouts.filter;
  if (!types.mixed.empty()) {
    messages.warn(fmt::format("data type {} of {} is {} with {}; the record says just {}", dtype,
                              operation_name(problem.dir), name(types.dtype), types.mixed, name(types.dtype)));
  }
}

void multiply_channels(Problem& problem) {
  if (problem.groups < 1) throw Refusal("the number of groups is {}; it must be at least 1", problem.groups);
  if (__builtin_mul_overflow(problem.c, problem.groups, &problem.c) ||
      __builtin_mul_overflow(problem.k, problem.groups, &problem.k)) {
    throw Refusal("the channels of all groups overflow 64 bits");
  }
}

Workload restated_for_profiler(const Workload& workload, WriteContext& writing) {
  const CkForm form = writing.options().ck_form;
  return writing.restated(workload, [&](const Problem& problem) {
    Problem stated = as_stated(problem, form);
    if (problem.filter_layout == Layout::nchw && stated.filter_layout != Layout::nchw) {
      writing.dropped("channels-first filters in its 2024 form: they are written as channels-last");
    }
    if (!has_branch(stated, form)) {
      writing.messages().warn(fmt::format("ckProfiler does not dispatch {} in {}D {} {}; it will say 'not implemented'",
                                          operation_name(stated.dir), stated.rank(), name(stated.dtype),
                                          describe_layouts(stated)));
    }
    return stated;
  });
}

}  // namespace convrig::formats::ck

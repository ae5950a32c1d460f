#include "workloads/formats/miopen/command.h"

#include <algorithm>

#include "workloads/formats/miopen/arguments.h"
#include "workloads/formats/miopen/layout_words.h"

namespace convrig::formats::miopen {
namespace {

// The flags of one axis field for D, H and W, and its default.
struct AxisFlags {
  int64_t Axis::*field;
  std::string_view flags;
  int64_t otherwise;
};
constexpr AxisFlags kAxisFlags[] = {
    {&Axis::input, "!HW", 32}, {&Axis::filter, "@yx", 3},   {&Axis::pad_begin, "$pq", 0}, {&Axis::pad_end, "$pq", 0},
    {&Axis::stride, "#uv", 1}, {&Axis::dilation, "^lj", 1}, {&Axis::output_pad, "%YX", 0}};

bool is_transposed(std::string_view mode) {
  if (mode.empty() || mode == "conv" || mode == "group" || mode == "dw") return false;
  if (mode == "trans") return true;
  throw Refusal("-m (--mode) is {}; expected conv or trans", in_quotes(mode));
}

void apply_pad_mode(std::string_view mode, std::vector<Axis>& axes) {
  const auto all_one = [&](int64_t Axis::*field) {
    return std::all_of(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.*field == 1; });
  };
  if ((mode != "same" && mode != "valid") || !(all_one(&Axis::dilation) || all_one(&Axis::filter))) return;
  for (Axis& axis : axes) {
    if (axis.stride < 1 || axis.input < 1 || axis.filter < 1) continue;  // validate() names these.
    const int64_t rest = axis.input % axis.stride;
    const int64_t total = std::max<int64_t>(axis.filter - (rest == 0 ? axis.stride : rest), 0);
    axis.pad_begin = axis.pad_end = mode == "same" ? total / 2 : 0;
  }
}

void read_geometry(const Arguments& arguments, Problem& layer) {
  const int64_t rank = arguments.integer('_', 2);
  if (rank != 2 && rank != 3) throw Refusal("--spatial_dim is {}; the driver takes 2 or 3", rank);
  layer.transposed = is_transposed(arguments.word('m'));
  layer.axes.resize(static_cast<size_t>(rank));
  for (const auto& [field, flags, otherwise] : kAxisFlags) {
    if (field == &Axis::output_pad && !layer.transposed) continue;
    for (size_t i = 0; i < layer.axes.size(); ++i) {
      layer.axes[i].*field = arguments.integer(flags[flags.size() - layer.axes.size() + i], otherwise);
    }
  }
  if (!layer.transposed) apply_pad_mode(arguments.word('z'), layer.axes);
}

void read_channels(const Arguments& arguments, Author author, Command& command) {
  Problem& layer = command.layer;
  layer.c = arguments.integer('c', 3);
  layer.k = arguments.integer('k', 32);
  layer.groups = std::max<int64_t>(arguments.integer('g', 1), 1);
  if (!layer.transposed || author == Author::person) return;
  if (layer.k == layer.c) {
    command.warnings.emplace_back(
        "a logged transposed layer has -k equal to -c; up to ROCm 5.7 MIOpen printed that whatever k was");
  }
  // The log prints the weight's second dimension, which is per group.
  if (__builtin_mul_overflow(layer.k, layer.groups, &layer.k)) throw Refusal("-k times -g overflows 64 bits");
}

void check_storage(const Arguments& arguments, Command& command) {
  if (arguments.integer('Z', 0) != 0 || arguments.integer('L', 1) != 1) {
    throw Refusal("a problem record cannot state the channel-blocked layout that -Z and -L ask for");
  }
  for (const char flag : {'U', 'R', 'T'}) {
    if (!arguments.word(flag).empty() && arguments.word(flag) != "-1") {
      command.warnings.emplace_back("cast types are not kept: the record has the type in which tensors are stored");
    }
  }
}

std::vector<Direction> directions_of(const Arguments& arguments) {
  if (arguments.word('F').empty()) return {};
  const int64_t bits = arguments.integer('F', 0);
  if (bits < 0 || bits > 7) throw Refusal("-F (--forw) is {}; expected 0 for all, or a sum of 1, 2 and 4", bits);
  std::vector<Direction> directions;
  for (const Direction dir : kDirections) {
    if (bits == 0 || (bits >> static_cast<int>(dir) & 1) != 0) directions.push_back(dir);
  }
  return directions;
}

}  // namespace

std::optional<Dtype> dtype_of_base(std::string_view word) {
  for (const auto& [base, dtype] : kBases) {
    if (word == base) return dtype;
  }
  return std::nullopt;
}

Command parse_command(std::string_view text, Author author) {
  const std::string_view base = trim(text).substr(0, trim(text).find_first_of(" \t\"'`;|&<>)"));
  const auto dtype = dtype_of_base(base);
  if (!dtype) throw Refusal("{} is no convolution that MIOpenDriver knows", in_quotes(base));

  Command command;
  const Arguments arguments(text, command.warnings);
  if (arguments.empty())
    command.warnings.emplace_back("the command has no flags, so every size is the driver's default");
  Problem& layer = command.layer;
  layer.dtype = *dtype == Dtype::f32 && arguments.integer('M', -1) == 0 ? Dtype::tf32 : *dtype;
  layer.n = arguments.integer('n', 100);
  read_geometry(arguments, layer);
  read_channels(arguments, author, command);
  check_storage(arguments, command);
  command.epilogue.bias = to_integer(arguments.word('b')).value_or(0) != 0;
  command.directions = directions_of(arguments);
  validate(layer);
  apply_layout_words({{{arguments.word('I'), "-I (--in_layout)"},
                       {arguments.word('f'), "-f (--fil_layout)"},
                       {arguments.word('O'), "-O (--out_layout)"}}},
                     layer);
  for (const Axis& axis : layer.axes) {
    if (axis.output_pad >= axis.stride) {
      throw Refusal("the output padding ({}) must be less than the stride ({})", axis.output_pad, axis.stride);
    }
  }
  return command;
}

}  // namespace convrig::formats::miopen

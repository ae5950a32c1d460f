#include "workloads/formats/miopen/find_db.h"

#include <fmt/format.h>

#include <algorithm>

namespace convrig::formats::miopen {
namespace {

using Fields = std::vector<std::string_view>;

// A key describes two tensors, a and b: input and output going forward, output and input going backward.
struct DbKey {
  Problem problem;               // With a as its input and b as its output.
  std::vector<int64_t> b_sizes;  // A perf-db key has none.
};

// Digits, then enough fields to be nothing else.
bool starts_with_key(std::string_view line) {
  const size_t numbers = std::min(line.find_first_not_of("0123456789-x"), line.size());
  const auto separators = std::count_if(line.begin(), line.begin() + numbers, [](char c) { return !is_digit(c); });
  return separators >= 12 && is_digit(line[0]);
}

Direction direction_of_letter(std::string_view letter) {
  if (letter == "F") return Direction::fwd;
  if (letter == "B") return Direction::bwd_data;
  if (letter == "W") return Direction::bwd_weight;
  throw Refusal("the key's direction is {}; expected F, B or W", in_quotes(letter));
}

// One type, or those of a, filter and b joined. The filter's is that of the arithmetic.
Dtype dtype_of_types(std::string_view types) {
  constexpr std::pair<std::string_view, std::optional<Dtype>> kTypes[] = {
      {"FP32", Dtype::f32}, {"FP16", Dtype::f16},   {"BF16", Dtype::bf16},  {"INT8", Dtype::i8},
      {"FP64", Dtype::f64}, {"FP8", Dtype::f8e4m3}, {"BF8", Dtype::f8e5m2}, {"INT32", std::nullopt}};
  std::vector<std::optional<Dtype>> found;
  for (std::string_view rest = types; !rest.empty();) {
    const auto* type =
        std::find_if(std::begin(kTypes), std::end(kTypes), [&](auto row) { return rest.starts_with(row.first); });
    if (type == std::end(kTypes)) throw Refusal("the key's type {} is unknown", in_quotes(types));
    found.push_back(type->second);
    rest.remove_prefix(type->first.size());
  }
  if ((found.size() != 1 && found.size() != 3) || !found[found.size() / 2]) {
    throw Refusal("a problem record cannot state the type {}", in_quotes(types));
  }
  return *found[found.size() / 2];
}

void read_per_axis(std::string_view field, int64_t Axis::*member, std::string_view what, Problem& problem) {
  const Fields values = split(field, 'x');
  if (values.size() != problem.axes.size()) {
    throw Refusal("the key's {} is {}; expected {} values", what, in_quotes(field), problem.rank());
  }
  for (size_t i = 0; i < values.size(); ++i) problem.axes[i].*member = parse_integer(values[i], what);
}

DbKey parse_find_key(std::string_view text) {
  const Fields fields = split(text, '-');
  const auto filter = std::find_if(fields.begin(), fields.end(), [](auto field) { return contains(field, "x"); });
  const auto rank = static_cast<size_t>(filter - fields.begin()) - 1;
  const size_t numeric = 2 * rank + 8;
  if ((rank != 2 && rank != 3) || (fields.size() != numeric + 3 && fields.size() != numeric + 5)) {
    throw Refusal("the key has {} fields, which fits no find-db key", fields.size());
  }
  DbKey key;
  Problem& problem = key.problem;
  problem.axes.resize(rank);
  auto field = fields.begin();
  problem.c = parse_integer(*field++, "the number of channels");
  for (Axis& axis : problem.axes) axis.input = parse_integer(*field++, "a size");
  read_per_axis(*field++, &Axis::filter, "filter", problem);
  problem.k = parse_integer(*field++, "the number of channels");
  for (size_t i = 0; i < rank; ++i) key.b_sizes.push_back(parse_integer(*field++, "a size"));
  problem.n = parse_integer(*field++, "the batch size");
  read_per_axis(*field++, &Axis::pad_begin, "padding", problem);
  read_per_axis(*field++, &Axis::stride, "stride", problem);
  read_per_axis(*field++, &Axis::dilation, "dilation", problem);
  ++field;  // The bias is a call of its own.
  problem.set_layouts(parse_layout(*field++, "the layout"));
  if (fields.size() == numeric + 5) {
    problem.filter_layout = parse_layout(*field++, "the layout");
    problem.out_layout = parse_layout(*field++, "the layout");
  }
  problem.dtype = dtype_of_types(*field++);
  problem.dir = direction_of_letter(*field);
  return key;
}

DbKey parse_perf_key(std::string_view text) {
  constexpr size_t kFields = 24;
  const Fields fields = split(text, 'x');
  if (fields.size() != kFields || (fields[0] != "2" && fields[0] != "3")) {
    throw Refusal("the key has {} fields, which fits no perf-db key", fields.size());
  }
  const auto number = [&](size_t i) { return parse_integer(fields[i], "a number in the key"); };
  DbKey key{.problem = {.dir = direction_of_letter(fields[23]),
                        .dtype = dtype_of_types(fields[22]),
                        .n = number(9),
                        .c = number(1),
                        .k = number(8),
                        .groups = number(20)}};
  const Fields layouts = split(fields[21], '-');
  key.problem.layout = parse_layout(layouts.front(), "the layout");
  key.problem.filter_layout = parse_layout(layouts[layouts.size() / 2], "the layout");
  key.problem.out_layout = parse_layout(layouts.back(), "the layout");
  // Each triple is in the order H, W, D.
  for (const size_t i : {2, 0, 1}) {
    if (i == 2 && fields[0] == "2") continue;
    key.problem.axes.push_back({.input = number(2 + i),
                                .filter = number(5 + i),
                                .stride = number(13 + i),
                                .dilation = number(16 + i),
                                .pad_begin = number(10 + i)});
  }
  return key;
}

void read_suffixes(std::string_view suffixes, Problem& problem, ReadContext& reading) {
  for (const std::string_view suffix : split(suffixes, '_')) {
    if (suffix.starts_with('g')) problem.groups = parse_integer(suffix.substr(1), "the number of groups");
    if (suffix == "cxTF32" && problem.dtype == Dtype::f32) problem.dtype = Dtype::tf32;
    if (suffix.starts_with("ci") || suffix.starts_with("cw") || suffix.starts_with("co")) {
      reading.messages().warn(
          "a find-db's cast types are not kept: the record has the type in which tensors are stored");
    }
    if (suffix.starts_with("si") || suffix.starts_with("so") || suffix.starts_with("sw")) {
      reading.messages().warn("a find-db's tensor strides are not kept: the record's tensors are packed");
    }
  }
}

// A perf-db key of a backward problem gives only the output's size.
std::vector<int64_t> inputs_from_outputs(Problem backward) {
  for (Axis& axis : backward.axes) {
    if (axis.stride != 1) throw Refusal("a perf-db key does not hold the input size of a strided backward problem");
  }
  backward.transposed = true;
  validate(backward);
  return backward.outputs();
}

Problem forward_problem(DbKey key) {
  Problem& problem = key.problem;
  for (Axis& axis : problem.axes) axis.pad_end = axis.pad_begin;
  if (problem.dir != Direction::fwd) {
    if (key.b_sizes.empty()) key.b_sizes = inputs_from_outputs(problem);
    std::swap(problem.c, problem.k);
    std::swap(problem.layout, problem.out_layout);
    for (size_t i = 0; i < key.b_sizes.size(); ++i) std::swap(problem.axes[i].input, key.b_sizes[i]);
  }
  validate(problem);
  if (!key.b_sizes.empty() && key.b_sizes != problem.outputs()) {
    throw Refusal("the key states an output of {}, but its sizes and pads give {}", fmt::join(key.b_sizes, "x"),
                  fmt::join(problem.outputs(), "x"));
  }
  return problem;
}

// "Solver:ms,workspace,Algorithm", or before ROCm 5.6 "Algorithm:Solver,ms,workspace,...". A perf-db has neither.
std::optional<Observation> fastest_of(std::string_view entries) {
  constexpr std::string_view kAlgorithm = "miopenConvolution";
  std::optional<Observation> fastest;
  for (const std::string_view entry : split(entries, ';')) {
    const std::string_view head = entry.substr(0, entry.find(':'));
    const Fields values = split(entry.substr(std::min(entry.size(), head.size() + 1)), ',');
    const bool is_old = head.starts_with(kAlgorithm);
    if (values.size() < 3 || (!is_old && !values[2].starts_with(kAlgorithm))) continue;
    const double time_us = 1000 * to_real(values[is_old ? 1 : 0]).value_or(0);
    if (time_us > 0 && (!fastest || time_us < fastest->time_us))
      fastest = {time_us, std::string(is_old ? values[0] : head)};
  }
  return fastest;
}

}  // namespace

bool recognises_db(std::string_view text) {
  const Fields lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return starts_with_key(trim(line)) && (contains(line, "-NC") || contains(line, "-NHWC") || contains(line, "="));
  });
}

void read_db(Input& input, ReadContext& reading) {
  while (const auto whole = input.next_line()) {
    const std::string_view line = trim(*whole);
    if (line.empty() || !is_digit(line[0]) || !reading.next_item()) continue;
    try {
      const std::string_view text = line.substr(0, line.find('='));
      // Only the "=" shows that no suffix is missing.
      if (text.size() == line.size() && input.line_is_unfinished()) throw Refusal("the key has no '=' after it");
      const std::string_view sizes = text.substr(0, text.find('_'));
      const bool is_perf_key = sizes.find('x') < sizes.find('-');
      DbKey key = is_perf_key ? parse_perf_key(sizes) : parse_find_key(sizes);
      read_suffixes(text.substr(sizes.size()), key.problem, reading);
      reading.add({.problem = forward_problem(std::move(key)),
                   .origin = input.place(),
                   .observed = fastest_of(line.substr(std::min(line.size(), text.size() + 1)))});
      reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      reading.refuse(input, input.line_number(), refusal.what());
    }
  }
}

}  // namespace convrig::formats::miopen

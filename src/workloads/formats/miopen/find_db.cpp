#include "workloads/formats/miopen/find_db.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "support/io/continued_lines.h"
#include "support/io/decoration.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/miopen/layout_words.h"

namespace convrig::formats::miopen {
namespace {

using Fields = std::vector<std::string_view>;

// A key describes two tensors, a and b: input and output going forward, output and input going backward.
struct DbKey {
  Problem problem;               // With a as its input and b as its output.
  std::vector<int64_t> b_sizes;  // A perf-db key has none.
  Fields layouts;                // One word for all, or those of a, filter and b.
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
  key.layouts.assign(field, fields.end() - 2);
  field = fields.end() - 2;
  problem.dtype = dtype_of_types(*field++);
  problem.dir = direction_of_letter(*field);
  return key;
}

DbKey parse_perf_key(std::string_view text) {
  constexpr size_t kFields = 24;
  Fields fields = split(text, 'x');
  const bool allows_tf32 = fields.size() == kFields + 1 && fields.back() == "TF32";
  if (allows_tf32) fields.pop_back();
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
  key.layouts = split(fields[21], '-');
  if (allows_tf32 && key.problem.dtype == Dtype::f32) key.problem.dtype = Dtype::tf32;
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
    if (suffix.starts_with("cxTF32") && problem.dtype == Dtype::f32) problem.dtype = Dtype::tf32;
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
    std::swap(key.layouts.front(), key.layouts.back());
    for (size_t i = 0; i < key.b_sizes.size(); ++i) std::swap(problem.axes[i].input, key.b_sizes[i]);
  }
  validate(problem);
  if (std::ranges::count(key.layouts, "") > 0) throw Refusal("the key has no layout");
  apply_layout_words({{{key.layouts.front(), "the layout"},
                       {key.layouts[key.layouts.size() / 2], "the layout"},
                       {key.layouts.back(), "the layout"}}},
                     problem);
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

DbKey parse_key(std::string_view text) {
  const std::string_view sizes = text.substr(0, text.find('_'));
  return sizes.find('x') < sizes.find('-') ? parse_perf_key(sizes) : parse_find_key(sizes);
}

Problem problem_of_key(std::string_view text, ReadContext& reading) {
  DbKey key = parse_key(text);
  read_suffixes(text.substr(std::min(text.find('_'), text.size())), key.problem, reading);
  return forward_problem(std::move(key));
}

std::string_view leading_key(std::string_view text) {
  const auto is_in_key = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_in_key)};
}

// From the key on, in a database's line, which may be a cell of a Markdown table.
std::string_view entry_in(std::string_view line) {
  line = trim(line);
  return without_emphasis(line.starts_with('|') ? line.substr(1, line.find('|', 1) - 1) : line);
}

// From the key on, in a log's line. It is empty, but lies in the line, where only the words before a key are there.
std::optional<std::string_view> logged_key_in(std::string_view line) {
  for (const std::string_view mark : {"Looking for key", "Key match:", "Read record"}) {
    const size_t position = line.find(mark);
    if (position == std::string_view::npos) continue;
    line.remove_prefix(position + mark.size());
    return line.substr(std::min(line.find_first_not_of(" :'\"`"), line.size()));
  }
  return std::nullopt;
}

// A key that is cut before its suffix is a valid key for another problem.
Joint key_joint(std::string_view key, std::string_view next) {
  if (leading_key(key).size() < key.size()) return Joint::none;
  if (key.empty()) return is_digit(next[0]) ? Joint::space : Joint::none;
  const std::string_view more = leading_key(next);
  if (!is_digit(key[0]) || (starts_with_key(key) && starts_with_key(next))) return Joint::none;
  const std::string_view sizes = key.substr(0, key.find('_'));
  const std::string_view last = sizes.substr(sizes.find_last_of("-x") + 1);
  const bool has_type = contains(sizes, "FP") || contains(sizes, "BF") || contains(sizes, "INT");
  if (!has_type || (last != "F" && last != "B" && last != "W" && last != "TF32"))
    return starts_with_key(std::string(key).append(more)) || contains(next, "x") ? Joint::nothing : Joint::none;
  const bool is_suffix = next[0] == '_' || next[0] == '=' || std::string_view("xTF32").starts_with(more.substr(0, 5)) ||
                         (sizes.size() < key.size() && (is_digit(next[0]) || !is_digit(key.back())));
  return is_suffix && (!more.empty() || next[0] == '=') ? Joint::nothing : Joint::none;
}

Joint entry_joint(std::string_view line, std::string_view next) {
  // The solvers and their times go on.
  if (starts_with_key(line) && contains(line, "=")) {
    const bool holds_solvers = next.find_first_of(",;") != std::string_view::npos && !contains(next, "=");
    return holds_solvers && !starts_with_key(next) ? Joint::nothing : Joint::none;
  }
  return line.size() > 1 ? key_joint(line, next) : Joint::none;
}

Joint logged_key_joint(std::string_view line, std::string_view next) {
  if (const auto key = logged_key_in(line)) return key_joint(*key, next);
  if (!contains(line, "MIOpen") || contains(next, "MIOpen")) return Joint::none;
  if (logged_key_in(fmt::format("{} {}", line, next))) return Joint::space;
  return logged_key_in(fmt::format("{}{}", line, next)) ? Joint::nothing : Joint::none;
}

}  // namespace

bool recognises_db(std::string_view text) {
  if (recognises_logged_keys(text)) return false;
  Input input("", open_view(text));
  for (ContinuedLines lines(input, {.wrapped = entry_joint}); const auto line = lines.next();) {
    const std::string_view entry = entry_in(*line);
    if (starts_with_key(entry) && (contains(entry, "-N") || contains(entry, "="))) return true;
  }
  return false;
}

void read_db(Input& input, ReadContext& reading) {
  for (ContinuedLines lines(input, {.wrapped = entry_joint}); const auto whole = lines.next();) {
    const std::string_view line = entry_in(*whole);
    if (line.empty() || !is_digit(line[0]) || !reading.next_item()) continue;
    try {
      const std::string_view text = line.substr(0, line.find_first_of("= \t"));
      // Only the "=" shows that no suffix is missing.
      if (text.size() == line.size() && input.line_is_unfinished()) throw Refusal("the key has no '=' after it");
      reading.add({.problem = problem_of_key(text, reading),
                   .origin = lines.place(),
                   .observed = fastest_of(line.substr(std::min(line.size(), text.size() + 1)))});
      reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      reading.refuse(input, lines.first_line(), refusal.what());
    }
  }
}

bool recognises_logged_keys(std::string_view text) {
  if (!contains(text, "Looking") && !contains(text, "for key") && !contains(text, "match:") &&
      !contains(text, "record"))
    return false;
  Input input("", open_view(text));
  for (ContinuedLines lines(input, {.wrapped = logged_key_joint}); const auto line = lines.next();) {
    if (starts_with_key(logged_key_in(*line).value_or(""))) return true;
  }
  return false;
}

void read_logged_keys(Input& input, ReadContext& reading) {
  std::set<std::string, std::less<>> keys;
  std::unordered_set<Problem, ProblemHash> problems;
  for (ContinuedLines lines(input, {.wrapped = logged_key_joint}); const auto line = lines.next();) {
    const std::string_view rest = logged_key_in(*line).value_or("");
    const std::string_view key = leading_key(rest);
    if (!starts_with_key(key) || keys.contains(key)) continue;
    keys.emplace(key);
    if (!reading.next_item()) continue;
    try {
      Problem problem = problem_of_key(key, reading);
      if (problems.insert(problem).second) reading.add({.problem = std::move(problem), .origin = lines.place()});
      if (key.size() == rest.size()) reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      reading.refuse(input, lines.first_line(), refusal.what());
    }
  }
  reading.explain_emptiness(std::string(kMiopenAdvice));
  if (!problems.empty())
    reading.messages().warn(
        fmt::format("{} has only database keys, so each counts 1; {}", input.name(), kMiopenAdvice));
}

}  // namespace convrig::formats::miopen

#include "core/problem_record.h"

namespace convrig {
namespace {

constexpr std::pair<std::string_view, int64_t Axis::*> kAxisFields[] = {
    {"input", &Axis::input},       {"filter", &Axis::filter},       {"stride", &Axis::stride},
    {"dilation", &Axis::dilation}, {"pad_begin", &Axis::pad_begin}, {"pad_end", &Axis::pad_end}};

template <typename T>
T required(std::optional<T> value, std::string_view key) {
  if (!value) throw Refusal("{} is missing", key);
  return *std::move(value);
}

std::string required_word(const Record& record, std::string_view key) {
  if (record.find(key) == nullptr) throw Refusal("{} is missing", key);
  return std::string(trim(record.text(key)));
}

Layout layout_or(const Record& record, std::string_view key, Layout otherwise) {
  return record.find(key) != nullptr ? parse_layout(required_word(record, key), key) : otherwise;
}

void read_axis_field(const Record& record, std::string_view key, int64_t Axis::*field, std::vector<Axis>& axes) {
  const Record::Integers values = required(record.integers(key), key);
  if (values.size() != axes.size()) {
    throw Refusal("{} has {}, but input has {}", key, counted(std::ssize(values), "value"), axes.size());
  }
  for (size_t i = 0; i < axes.size(); ++i) axes[i].*field = values[i];
}

}  // namespace

Record to_record(const Problem& problem) {
  Record record;
  record.add_text("dir", name(problem.dir));
  record.add_text("dtype", name(problem.dtype));
  record.add_text("layout", name(problem.layout));
  if (problem.filter_layout != problem.layout) record.add_text("filter_layout", name(problem.filter_layout));
  if (problem.out_layout != problem.layout) record.add_text("out_layout", name(problem.out_layout));
  record.add("n", problem.n);
  record.add("c", problem.c);
  record.add("k", problem.k);
  record.add("groups", problem.groups);
  for (const auto& [key, field] : kAxisFields) record.add(key, problem.along(field));
  if (problem.transposed) {
    record.add("transposed", true);
    record.add("output_pad", problem.along(&Axis::output_pad));
  }
  const Epilogue& epilogue = problem.epilogue;
  if (epilogue.bias) record.add("bias", true);
  if (epilogue.residual) record.add("residual", true);
  if (epilogue.activation != Activation::none) record.add_text("activation", name(epilogue.activation));
  if (epilogue.activation == Activation::leaky_relu) record.add("slope", epilogue.slope);
  return record;
}

Record to_record(const Entry& entry) {
  Record record = to_record(entry.problem);
  record.add("count", entry.count);
  record.add_unless_empty("name", entry.name);
  record.add_unless_empty("origin", entry.origin);
  if (entry.observed) {
    if (entry.observed->time_us > 0) record.add("observed_us", entry.observed->time_us);
    record.add_unless_empty("observed_kernel", entry.observed->kernel);
    if (entry.observed->covers_both_gradients) record.add("observed_both_gradients", true);
  }
  record.add_if_known("priority_rank", entry.priority_rank);
  record.add_unless_empty("pytorch_op", entry.pytorch_op);
  return record;
}

Epilogue epilogue_from_record(const Record& record) {
  Epilogue epilogue{record.flag("bias").value_or(false), record.flag("residual").value_or(false)};
  const std::string activation(trim(record.text("activation")));
  if (!activation.empty()) epilogue.activation = parse_named<Activation>(activation, "activation");
  const auto slope = record.real("slope");
  epilogue.slope = epilogue.activation == Activation::leaky_relu ? required(slope, "slope") : slope.value_or(0);
  return epilogue;
}

std::vector<std::string_view> problem_keys(bool any_fused) {
  std::vector<std::string_view> keys(kProblemKeys.begin(), kProblemKeys.end());
  if (any_fused) keys.insert(keys.end() - 1, kEpilogueKeys.begin(), kEpilogueKeys.end());
  return keys;
}

Problem problem_from_record(const Record& record, bool with_epilogue) {
  Problem problem;
  problem.dir = parse_named<Direction>(required_word(record, "dir"), "dir");
  problem.dtype = parse_dtype(required_word(record, "dtype"), "dtype");
  problem.layout = parse_layout(required_word(record, "layout"), "layout");
  problem.filter_layout = layout_or(record, "filter_layout", problem.layout);
  problem.out_layout = layout_or(record, "out_layout", problem.layout);
  problem.n = required(record.integer("n"), "n");
  problem.c = required(record.integer("c"), "c");
  problem.k = required(record.integer("k"), "k");
  problem.groups = required(record.integer("groups"), "groups");
  problem.transposed = record.flag("transposed").value_or(false);
  problem.axes.resize(required(record.integers("input"), "input").size());
  for (const auto& [key, field] : kAxisFields) read_axis_field(record, key, field, problem.axes);
  if (record.find("output_pad") != nullptr) read_axis_field(record, "output_pad", &Axis::output_pad, problem.axes);
  if (with_epilogue) problem.epilogue = epilogue_from_record(record);
  validate(problem);
  return problem;
}

Entry entry_from_record(const Record& record, bool with_epilogue) {
  Entry entry{.problem = problem_from_record(record, with_epilogue), .count = record.integer("count").value_or(1)};
  if (entry.count < 1) throw Refusal("count is {}; it must be at least 1", entry.count);
  entry.name = record.text("name");
  entry.origin = record.text("origin");
  const double time_us = record.real("observed_us").value_or(0);
  if (time_us < 0) throw Refusal("observed_us is {}; it cannot be negative", time_us);
  if (time_us > 0 || record.find("observed_kernel") != nullptr) {
    entry.observed = {time_us, record.text("observed_kernel"), record.flag("observed_both_gradients").value_or(false)};
  }
  entry.priority_rank = record.integer("priority_rank");
  entry.pytorch_op = record.text("pytorch_op");
  return entry;
}

}  // namespace convrig

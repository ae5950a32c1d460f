#include "workloads/formats/pytorch/tracelens.h"

#include <algorithm>

#include "support/io/cell_numbers.h"
#include "support/io/csv_table.h"
#include "workloads/formats/pytorch/operation.h"
#include "workloads/formats/pytorch/traced_calls.h"

namespace convrig::formats::pytorch {
namespace {

bool is_tracelens_header(const Cells& keys) {
  return std::ranges::count(keys, "param:_input_shape") > 0 && std::ranges::count(keys, "param:_filter_shape") > 0;
}

// A Python tuple, list, number or flag. Empty for None.
std::vector<int64_t> tuple_values(std::string text) {
  std::erase_if(text, [](char c) { return contains("()[]' ", {&c, 1}); });
  if (text.ends_with(',')) text.pop_back();
  return values_in(text);
}

NamedArguments row_arguments(const Record& row, bool is_backward) {
  const auto parameter = [&](std::string_view key) { return tuple_values(row.text(fmt::format("param:_{}", key))); };
  const std::string types = row.text("param:_dtype_input_weight");
  const std::vector<std::string_view> quoted = split(types, '\'');
  NamedArguments arguments;
  arguments["input"] = {std::string(quoted[quoted.size() > 1 ? 1 : 0]), parameter("input_shape"),
                        parameter("input_stride")};
  arguments["weight"] = {"", parameter("filter_shape"), parameter("weight_stride")};
  for (const char* key : {"stride", "padding", "dilation", "output_padding", "groups"})
    arguments[key].values = parameter(key);
  arguments["transposed"].values = parameter("transposed_conv");
  if (parameter("bias") == std::vector<int64_t>{1}) arguments["bias"].sizes = {1};
  if (is_backward) {
    const std::string inputs = row.text("concrete_inputs_first");
    const size_t last = inputs.rfind('[');
    arguments["output_mask"].values = tuple_values(inputs.substr(last == std::string::npos ? 0 : last));
  }
  return arguments;
}

void add_row(const CsvTable& table, const Input& input, ReadContext& reading) {
  const Record row = table.record();
  const Cells& keys = table.keys();
  const std::string place = table.place();
  const std::string op = row.text("name");
  if (row.find("name") == nullptr) throw Refusal("its name, which tells the direction, is missing");
  const bool is_backward = to_lower(op).ends_with("backward");
  const Call call =
      call_of(is_backward ? "aten::convolution_backward" : "aten::convolution", row_arguments(row, is_backward));
  const bool has_counts = std::ranges::count(keys, "name_count") > 0;
  const int64_t count =
      has_counts ? parse_integer(plain_number(row.text("name_count"), "name_count"), "name_count") : 1;
  Entry entry{.problem = call.layer, .count = count, .origin = place, .pytorch_op = op};
  if (entry.count < 1) throw Refusal("name_count is {}; it must be at least 1", entry.count);
  // The unit between the two has a letter that not every program keeps.
  const auto time = std::ranges::find_if(
      keys, [](const std::string& key) { return key.starts_with("kernel_time") && key.ends_with("_median"); });
  const auto time_us = time != keys.end() ? to_real(replaced(row.text(*time), ",", ".")) : std::nullopt;
  if (time_us > 0) entry.observed = {.time_us = *time_us, .covers_both_gradients = call.directions.size() > 1};
  for (const Direction dir : call.directions) {
    entry.problem.dir = dir;
    entry.problem.epilogue = call.epilogue.in(dir);
    reading.add(entry);
  }
  if (contains(to_lower(op), "relu")) reading.cannot_state(place, "what it fuses beyond the bias");
  if (!call.has_strides) warn_of_missing_strides(input, reading);
}

}  // namespace

bool recognises_tracelens(std::string_view text) { return CsvTable::shows_in(text, is_tracelens_header); }

void read_tracelens(Input& input, ReadContext& reading) {
  CsvTable table(input, is_tracelens_header);
  while (table.next()) {
    if (!reading.next_item()) continue;
    try {
      add_row(table, input, reading);
      reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      reading.refuse(input, table.line(), refusal.what());
    }
  }
  if (table.keys().empty()) reading.explain_emptiness("no header names 'param: input_shape' and 'param: filter_shape'");
}

}  // namespace convrig::formats::pytorch

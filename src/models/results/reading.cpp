#include "models/results/reading.h"

#include <algorithm>

#include "models/logs/log_reader.h"
#include "support/io/csv_table.h"

namespace convrig::models {
namespace {

constexpr size_t kResultsPeekBytes = size_t{256} << 10;

bool starts_with_model_record(std::string_view text) {
  text = trim(text);
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  return line.starts_with('{') && contains(line, "\"model\"") && contains(line, "\"tolerance\"");
}

bool is_model_header(const Cells& keys) {
  const auto has = [&](std::string_view key) { return std::find(keys.begin(), keys.end(), key) != keys.end(); };
  return has("model") && has("verdict") && has("tolerance");
}

ModelResult logged_result(const LoggedModel& model, std::optional<int> tolerance, Messages& messages) {
  if (model.verdict.empty()) return model_result_from_log(*model.scored, tolerance.value_or(kDefaultTolerance));
  ModelResult result = model_result_from_record(record_from_json(model.verdict));
  if (!tolerance || *tolerance == result.tolerance) return result;
  // What was wrong in a layer, or with scaled weights, is so at any tighter tolerance too.
  const bool stays_wrong =
      result.verdict == ModelVerdict::wrong && (result.layer || result.scaled_limit) && *tolerance < result.tolerance;
  if (model.scored && result.verdict != ModelVerdict::failed && !stays_wrong) {
    messages.warn(fmt::format(
        "the log was made at t = {}; at another, only outputs are judged, and not layers, scaled weights or blindness",
        result.tolerance));
    return model_result_from_log(*model.scored, *tolerance);
  }
  result.tolerance = *tolerance;
  return result;
}

}  // namespace

bool holds_model_results(Input& input) {
  const std::string_view start = input.peek(kResultsPeekBytes);
  return starts_with_model_record(start) || CsvTable::shows_in(start, is_model_header) || is_model_log(start);
}

std::vector<ModelResult> read_model_results(Input& input, std::optional<int> tolerance, Messages& messages) {
  std::vector<ModelResult> results;
  const auto take_row = [&](const std::string& place, const auto& read) {
    try {
      results.push_back(read());
    } catch (const Refusal& refusal) {
      messages.left_out(place, refusal.what());
    }
  };
  if (starts_with_model_record(input.peek(kResultsPeekBytes))) {
    while (const std::optional<std::string_view> line = input.next_line()) {
      if (!trim(*line).empty())
        take_row(input.place(), [&] { return model_result_from_record(record_from_json(*line)); });
    }
  } else if (CsvTable::shows_in(input.peek(kResultsPeekBytes), is_model_header)) {
    for (CsvTable table(input, is_model_header); table.next();)
      take_row(table.place(), [&] { return model_result_from_record(table.record()); });
  } else {
    for (const LoggedModel& model : read_model_log(input, messages))
      take_row(model.place, [&] { return logged_result(model, tolerance, messages); });
  }
  if (!input.failure().empty()) messages.left_out("the rest of " + input.name(), input.failure());
  if (results.empty()) throw Error("{} holds no model's result", input.name());
  return results;
}

}  // namespace convrig::models

#include "models/results/reading.h"

#include "models/logs/log_reader.h"

namespace convrig::models {
namespace {

bool is_model_record(std::string_view start) {
  start = trim(start);
  const std::string_view line = start.substr(0, start.find('\n'));
  return line.starts_with('{') && contains(line, "\"model\"") && contains(line, "\"tolerance\"");
}

}  // namespace

bool holds_model_results(std::string_view start) { return is_model_record(start) || is_model_log(start); }

std::vector<ModelResult> read_model_results(formats::Input& input, int tolerance, Messages& messages) {
  std::vector<ModelResult> results;
  if (is_model_record(input.peek(size_t{64} << 10))) {
    while (const std::optional<std::string_view> line = input.next_line()) {
      try {
        if (!trim(*line).empty()) results.push_back(model_result_from_record(record_from_json(*line)));
      } catch (const Refusal& refusal) {
        messages.left_out(input.place(), refusal.what());
      }
    }
  } else {
    for (const ScoredModel& model : read_model_log(input, messages))
      results.push_back(model_result_from_log(model, tolerance));
  }
  if (!input.failure().empty()) messages.left_out("the rest of " + input.name(), input.failure());
  if (results.empty()) throw Error("{} holds no model's result", input.name());
  return results;
}

}  // namespace convrig::models

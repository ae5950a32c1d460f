#include "results/store/result_rows.h"

#include <algorithm>

#include "workloads/formats/records.h"

namespace convrig::store {
namespace {

constexpr size_t kResultPeekBytes = size_t{64} << 10;
// Any two show results, so that rows with a column missing are still told what they lack.
constexpr std::string_view kTellingResultKeys[] = {"backend", "status", "verdict", "time_us"};

template <typename Has>
bool shows_results(Has has) {
  return std::count_if(std::begin(kTellingResultKeys), std::end(kTellingResultKeys), has) >= 2;
}

bool is_result_header(const Cells& keys) {
  return formats::csv::is_header(keys) &&
         shows_results([&](std::string_view key) { return std::find(keys.begin(), keys.end(), key) != keys.end(); });
}

bool holds_json_results(std::string_view text) {
  return formats::jsonl::recognises(text) &&
         shows_results([&](std::string_view key) { return contains(text, fmt::format("\"{}\"", key)); });
}

// Times are divided by one another, so a row that was edited or damaged must not get through.
Result checked_result(const Record& record) {
  Result result = result_from_record(record);
  if (result.backend.empty()) throw Refusal("backend is missing");
  if (!result.timing) return result;
  const Timing& timing = *result.timing;
  if (timing.time_us <= 0) throw Refusal("time_us is {}; it must be above 0", timing.time_us);
  if (timing.yardstick_us.value_or(1) <= 0)
    throw Refusal("yardstick_us is {}; it must be above 0", *timing.yardstick_us);
  if (timing.q1_us.value_or(0) < 0 || timing.q1_us.value_or(0) > timing.time_us ||
      timing.q3_us.value_or(timing.time_us) < timing.time_us) {
    throw Refusal("time_us ({}) does not lie between q1_us and q3_us", timing.time_us);
  }
  return result;
}

// Release 0.1 wrote none, and a user's own column of that name may hold anything.
int64_t number_in(const Record& record) {
  const Record::Value* value = record.find("problem");
  return value != nullptr ? to_integer(to_text(*value)).value_or(0) : 0;
}

}  // namespace

bool holds_result_rows(Input& input) {
  const std::string_view text = input.peek(kResultPeekBytes);
  return holds_json_results(text) || CsvTable::shows_in(text, is_result_header);
}

void read_result_rows(Input& input, Messages& messages,
                      const std::function<void(const Entry&, Result, int64_t)>& take) {
  const auto take_row = [&](int64_t line, const auto& make_record) {
    try {
      const Record record = make_record();
      const Entry entry = entry_from_record(record);
      take(entry, checked_result(record), number_in(record));
    } catch (const Refusal& refusal) {
      messages.left_out(input.place(line), refusal.what());
    }
  };
  if (holds_json_results(input.peek(kResultPeekBytes))) {
    formats::jsonl::for_each_record(
        input, [&](std::string_view json, int64_t line) { take_row(line, [&] { return record_from_json(json); }); });
  } else {
    for (CsvTable table(input, is_result_header); table.next();) take_row(table.line(), [&] { return table.record(); });
  }
  if (!input.failure().empty()) messages.left_out("the rest of " + input.name(), input.failure());
}

}  // namespace convrig::store

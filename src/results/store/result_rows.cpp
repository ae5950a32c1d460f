#include "results/store/result_rows.h"

#include <algorithm>
#include <unordered_set>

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

bool belongs_to_entry(const Record::Field& field) {
  static const auto kKeys = [] {
    const std::vector<std::string_view> own = problem_keys(true);
    std::unordered_set<std::string_view> keys(own.begin(), own.end());
    keys.insert(kExtraKeys.begin(), kExtraKeys.end());
    return keys;
  }();
  return kKeys.contains(field.key);
}

// Most of a row that `run` wrote is its entry, which the rows of all the problem's kernels start with. This reads it
// once.
class RepeatedEntry {
 public:
  // The fields that follow the entry's; nothing for a row that is laid out in any other way, or is damaged.
  std::optional<Record> rest_of(std::string_view json) {
    try {
      if (!has_start(json)) take_start(json);
      if (!has_start(json)) return std::nullopt;
      Record rest = record_from_json(object_.assign("{").append(json.substr(start_.size())));
      if (std::ranges::equal(rest.fields(), keys_, {}, &Record::Field::key)) return rest;
      if (std::ranges::any_of(rest.fields(), belongs_to_entry)) return std::nullopt;
      keys_.clear();
      for (const Record::Field& field : rest.fields()) keys_.push_back(field.key);
      return rest;
    } catch (const Refusal&) {
      start_.clear();  // Reading the whole row gives the message its true column.
    }
    return std::nullopt;
  }
  const Entry& entry() const { return entry_; }

 private:
  static constexpr std::string_view kFirstResultKey = R"("backend")";

  bool has_start(std::string_view json) const {
    return !start_.empty() && json.starts_with(start_) && json.substr(start_.size()).starts_with(kFirstResultKey);
  }

  void take_start(std::string_view json) {
    start_.clear();
    const std::string_view start = json.substr(0, json.find(kFirstResultKey));
    if (!trim(start).ends_with(',')) return;
    const Record record = record_from_json(object_.assign(start.substr(0, start.rfind(','))).append("}"));
    entry_ = entry_from_record(record);
    if (std::ranges::all_of(record.fields(), belongs_to_entry)) start_ = start;
  }

  std::string start_;
  std::string object_;
  std::vector<std::string> keys_;  // Those of the latest rest, none of which is the entry's.
  Entry entry_;
};

}  // namespace

bool holds_result_rows(Input& input) {
  const std::string_view text = input.peek(kResultPeekBytes);
  return holds_json_results(text) || CsvTable::shows_in(text, is_result_header);
}

void read_result_rows(Input& input, Messages& messages,
                      const std::function<void(const Entry&, const Result&, int64_t)>& take) {
  const auto guarded = [&](int64_t line, const auto& read_row) {
    try {
      read_row();
    } catch (const Refusal& refusal) {
      messages.left_out(input.place(line), refusal.what());
    }
  };
  const auto take_whole = [&](const Record& record) {
    const Entry entry = entry_from_record(record);
    take(entry, checked_result(record), number_in(record));
  };
  if (holds_json_results(input.peek(kResultPeekBytes))) {
    RepeatedEntry repeated;
    formats::jsonl::for_each_record(input, [&](std::string_view json, int64_t line) {
      const std::optional<Record> rest = repeated.rest_of(json);
      guarded(line, [&] {
        rest ? take(repeated.entry(), checked_result(*rest), number_in(*rest)) : take_whole(record_from_json(json));
      });
    });
  } else {
    for (CsvTable table(input, is_result_header); table.next();)
      guarded(table.line(), [&] { take_whole(table.record()); });
  }
  if (!input.failure().empty()) messages.left_out("the rest of " + input.name(), input.failure());
}

}  // namespace convrig::store

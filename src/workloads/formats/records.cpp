#include "workloads/formats/records.h"

#include <algorithm>
#include <unordered_set>

#include "core/problem_record.h"
#include "support/csv_text.h"
#include "support/io/decoration.h"
#include "support/io/json_stream.h"
#include "workloads/formats/sheet.h"

namespace convrig::formats {
namespace {

constexpr size_t kStartBytes = 4096;
// Any three show a record, so that one with a key missing is still told what it lacks.
constexpr std::string_view kTellingKeys[] = {"dir", "layout", "filter", "pad_begin", "k"};

template <typename Has>
bool shows_record(Has has) {
  return std::count_if(std::begin(kTellingKeys), std::end(kTellingKeys), has) >= 3;
}

// Without --fused, these keys may hold anything.
Epilogue epilogue_if_readable(const Record& record, const std::string& source, Messages& messages) {
  try {
    return epilogue_from_record(record);
  } catch (const Refusal& refusal) {
    messages.warn(fmt::format("{}: an epilogue is not read: {}", source, refusal.what()));
    return {};
  }
}

class RecordReader {
 public:
  RecordReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  /// Returns whether the record was good.
  template <typename MakeRecord>
  bool take(int64_t line, MakeRecord make_record) {
    if (!reading_.next_item()) return false;
    try {
      const Record record = make_record();
      const bool fused = reading_.options().fused;
      Entry entry = entry_from_record(record, fused);
      if (!fused) entry.problem.epilogue = epilogue_if_readable(record, input_.name(), reading_.messages());
      // Results repeat a problem, and its count, for every kernel.
      const bool is_result = record.find("backend") != nullptr && record.find("status") != nullptr;
      if (is_result && !with_results_.insert(entry.problem).second) return true;
      if (entry.origin.empty()) entry.origin = input_.place(line);
      reading_.add(std::move(entry));
      return true;
    } catch (const Refusal& refusal) {
      reading_.refuse(input_, line, refusal.what());
      return false;
    }
  }

 private:
  Input& input_;
  ReadContext& reading_;
  std::unordered_set<Problem, ProblemHash> with_results_;
};

Record record_to_write(Entry entry, const WriteContext& writing) {
  if (!writing.options().origin) entry.origin.clear();
  return to_record(entry);
}

bool is_any_csv_header(const Cells& keys) { return csv::is_header(keys) || sheet::is_header(keys); }

}  // namespace

bool jsonl::recognises(std::string_view text) {
  const auto holds_record = [](std::string_view json) {
    return shows_record([&](std::string_view key) { return contains(json, fmt::format("\"{}\"", key)); });
  };
  const std::vector<std::string_view> lines = split(text, '\n');
  return holds_record(json::document_in(text)) || std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
           return without_emphasis(line).starts_with('{') && holds_record(line);
         });
}

void jsonl::for_each_record(Input& input, const std::function<void(std::string_view, int64_t)>& take) {
  // As jq leaves them: in an array, or spread over lines.
  const std::string_view start = json::document_in(input.peek(kStartBytes));
  if (start.starts_with('[') || trim(start.substr(0, start.find_first_of("\r\n"))) == "{")
    return json::for_each_item(input, take);
  // Prose may stand above the records, or after an empty line.
  bool may_be_prose = true;
  while (const auto line = input.next_line()) {
    std::string_view json = without_emphasis(*line);
    if (json.ends_with(',')) json.remove_suffix(1);
    const bool has_json = json.find_first_of("\"{}[]") != std::string_view::npos;
    if (is_comment(json)) continue;
    may_be_prose = json.empty() || (may_be_prose && !has_json && (input.line_number() == 1 || is_prose(json)));
    if (!may_be_prose) take(json, input.line_number());
  }
}

void jsonl::read(Input& input, ReadContext& reading) {
  RecordReader reader(input, reading);
  for_each_record(
      input, [&](std::string_view json, int64_t line) { reader.take(line, [&] { return record_from_json(json); }); });
}

void jsonl::write(const Workload& workload, WriteContext& writing) {
  writing.states_epilogues();
  writing.for_each(workload,
                   [&](const Entry& entry) { writing.text += to_json(record_to_write(entry, writing)) + '\n'; });
}

bool csv::is_header(const Cells& keys) {
  return shows_record([&](std::string_view key) { return std::find(keys.begin(), keys.end(), key) != keys.end(); });
}

bool csv::recognises(std::string_view text) { return CsvTable::shows_in(text, is_any_csv_header); }

void csv::read(Input& input, ReadContext& reading) {
  RecordReader reader(input, reading);
  CsvTable table(input, is_any_csv_header);
  std::optional<sheet::Sheet> hand_made;
  for (Cells keys; table.next();) {
    if (keys != table.keys()) {
      keys = table.keys();
      hand_made = sheet::is_header(keys) ? std::optional(sheet::Sheet(keys, input.name())) : std::nullopt;
      if (hand_made && !hand_made->assumptions().empty()) {
        reading.messages().warn(fmt::format("{}: {}", input.name(), hand_made->assumptions()));
      }
    }
    if (hand_made && sheet::is_total(table.cells())) {
      reading.messages().warn(table.place() + ": skipped a row of totals");
      continue;
    }
    const auto record = [&] {
      if (!hand_made) return sheet::restated_record(table.record(), table.delimiter());
      Record problem = hand_made->problem_record(table.record(), table.delimiter());
      if (hand_made->may_be_square(problem)) {
        reading.messages().warn(input.name() +
                                ": an input of one number is read as 1D; for a square, write it as 224x224, or name "
                                "the column 'input size'");
      }
      return problem;
    };
    if (reader.take(table.line(), record)) reading.warn_if_unfinished(input);
  }
  if (table.keys().empty()) reading.explain_emptiness("no header names the columns dir, dtype, layout, n, c, k, ...");
}

void csv::write(const Workload& workload, WriteContext& writing) {
  std::vector<Record> records;
  writing.states_epilogues();
  writing.for_each(workload, [&](const Entry& entry) { records.push_back(record_to_write(entry, writing)); });
  std::vector<std::string_view> keys = problem_keys(any_fused(workload.entries()));
  for (const std::string_view key : kExtraKeys) {
    const auto has_key = [&](const Record& record) { return record.find(key) != nullptr; };
    if (std::any_of(records.begin(), records.end(), has_key)) keys.push_back(key);
  }
  writing.text = join(keys, ",") + '\n';
  for (const Record& record : records) writing.text += csv_row(record, keys);
}

}  // namespace convrig::formats

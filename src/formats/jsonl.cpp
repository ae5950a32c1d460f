#include "formats/jsonl.h"

#include <algorithm>

#include "core/problem_record.h"

namespace convrig::formats::jsonl {

bool recognises(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const auto has = [&](std::string_view key) { return contains(line, key) ? 1 : 0; };
    // Any three, so that a record with a key missing is still told what it lacks.
    return trim(line).starts_with('{') &&
           has(R"("dir")") + has(R"("layout")") + has(R"("filter")") + has(R"("pad_begin")") + has(R"("k")") >= 3;
  });
}

void read(Input& input, Reading& reading) {
  while (const auto line = input.next_line()) {
    const std::string_view json = trim(*line);
    if (json.empty() || json.starts_with('#') || !reading.next_item()) continue;
    try {
      Entry entry = entry_from_record(record_from_json(json));
      if (entry.origin.empty()) entry.origin = input.place();
      reading.add(std::move(entry));
    } catch (const Refusal& refusal) {
      reading.refuse(input.place(), refusal.what());
    }
  }
}

void write(const Workload& workload, Writing& writing) {
  writing.for_each(workload, [&](Entry entry) {
    if (!writing.options().origin) entry.origin.clear();
    writing.text += to_json(to_record(entry)) + '\n';
  });
}

}  // namespace convrig::formats::jsonl

#include "results/report/live/printer.h"

#include <algorithm>

#include "results/report/live/table.h"
#include "support/csv_text.h"

namespace convrig::report {
namespace {

class JsonlPrinter final : public Printer {
 public:
  std::string add(const Outcome& outcome) override {
    std::string text;
    for (const Result& result : outcome.results) text += to_json(to_record(outcome, result)) + '\n';
    return text;
  }
};

class CsvPrinter final : public Printer {
 public:
  explicit CsvPrinter(const TableLayout& layout) : keys_(problem_keys(any_fused(layout.entries))) {
    // Release 0.1's columns end with the extras, and no column ever moves.
    const auto* const later_keys = std::ranges::find(kResultKeys, "best") + 1;
    keys_.insert(keys_.end(), kResultKeys.begin(), later_keys);
    keys_.insert(keys_.end(), kExtraKeys.begin(), kExtraKeys.end());
    keys_.insert(keys_.end(), kGroupingKeys.begin(), kGroupingKeys.end());
    keys_.insert(keys_.end(), later_keys, kResultKeys.end());
  }

  std::string begin() override { return join(keys_, ",") + '\n'; }

  std::string add(const Outcome& outcome) override {
    std::string text;
    for (const Result& result : outcome.results) text += csv_row(to_record(outcome, result), keys_);
    return text;
  }

 private:
  std::vector<std::string_view> keys_;
};

}  // namespace

std::unique_ptr<Printer> make_printer(ResultFormat format, const TableLayout& layout) {
  if (format == ResultFormat::jsonl) return std::make_unique<JsonlPrinter>();
  if (format == ResultFormat::csv) return std::make_unique<CsvPrinter>(layout);
  return format == ResultFormat::md ? make_markdown_table(layout) : make_table(layout);
}

}  // namespace convrig::report

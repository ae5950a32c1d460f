#include "results/report/live/table.h"

#include <algorithm>

#include "results/report/live/table_cells.h"
#include "results/report/live/totals.h"
#include "results/report/view_text.h"
#include "support/terminal.h"

namespace convrig::report {
namespace {

std::vector<TerminalColumn> looks_of(const std::vector<TableColumn>& columns) {
  std::vector<TerminalColumn> looks(columns.size());
  std::ranges::transform(columns, looks.begin(), &TableColumn::look);
  return looks;
}

class PlainTable final : public Printer {
 public:
  explicit PlainTable(const TableLayout& layout)
      : columns_(table_columns(layout)),
        table_(looks_of(columns_), 1, layout.colour),
        facts_(shared_facts(layout)),
        colour_(layout.colour),
        totals_(layout) {}

  std::string begin() override { return (facts_.empty() ? "" : paragraph("", facts_)) + table_.headings(); }

  std::string add(const Outcome& outcome) override {
    totals_.add(outcome);
    std::vector<GridCell> cells(columns_.size());
    std::ranges::transform(columns_, cells.begin(), [&](const TableColumn& column) { return column.cell(outcome); });
    std::string text = table_.row(cells);
    for (const std::string& note : table_notes(outcome))
      text += toned_paragraph("      ", note, note.starts_with("wrong") ? Tone::bad : Tone::caution, colour_);
    return text;
  }

  std::string end() override {
    std::string text = "\n";
    for (const std::string& line : totals_.lines()) text += paragraph("", printable(line));
    return text;
  }

 private:
  std::vector<TableColumn> columns_;
  TerminalTable table_;
  std::string facts_;
  bool colour_;
  Totals totals_;
};

class MarkdownTable final : public Printer {
 public:
  explicit MarkdownTable(const TableLayout& layout)
      : columns_(table_columns(layout)), facts_(shared_facts(layout)), totals_(layout) {}

  std::string begin() override {
    std::string headings = "|";
    std::string rules = "|";
    for (const TableColumn& column : columns_) {
      headings += fmt::format(" {} |", markdown_text(column.look.heading));
      rules += column.look.is_number ? "--:|" : "---|";
    }
    return fmt::format("{}{}\n{}\n", facts_.empty() ? "" : markdown_text(facts_) + "\n\n", headings, rules);
  }

  std::string add(const Outcome& outcome) override {
    totals_.add(outcome);
    std::string line = "|";
    for (const TableColumn& column : columns_) {
      std::vector<std::string> parts;
      if (&column == &columns_.back()) parts = table_notes(outcome);
      parts.insert(parts.begin(), column.cell(outcome).text);
      line += fmt::format(" {} |", markdown_text(join(parts, "; ")));
    }
    return line + '\n';
  }

  std::string end() override {
    std::string text;
    for (const std::string& line : totals_.lines()) text += fmt::format("\n{}\n", markdown_text(line));
    return text;
  }

 private:
  std::vector<TableColumn> columns_;
  std::string facts_;
  Totals totals_;
};

}  // namespace

std::unique_ptr<Printer> make_table(const TableLayout& layout) { return std::make_unique<PlainTable>(layout); }

std::unique_ptr<Printer> make_markdown_table(const TableLayout& layout) {
  return std::make_unique<MarkdownTable>(layout);
}

}  // namespace convrig::report

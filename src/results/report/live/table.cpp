#include "results/report/live/table.h"

#include <algorithm>

#include "results/report/live/table_cells.h"
#include "results/report/live/totals.h"
#include "results/report/view_text.h"

namespace convrig::report {
namespace {

constexpr size_t kTableWidth = 120;

// The first `bytes` bytes or a few less, so that no character is cut in two.
std::string_view head_of(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

// Names differ at their ends more than in their middles.
std::string elided(std::string_view text, size_t width) {
  if (text.size() <= width) return std::string(text);
  const size_t tail = text.size() - (width - 2) / 2;
  return fmt::format("{}..{}", head_of(text, width - 2 - (width - 2) / 2), text.substr(head_of(text, tail).size()));
}

class TerminalTable final : public Printer {
 public:
  explicit TerminalTable(const TableLayout& layout)
      : columns_(table_columns(layout)), facts_(shared_facts(layout)), colour_(layout.colour) {
    constexpr size_t kNarrowestKernel = 14;
    constexpr size_t kWidestKernel = 40;
    constexpr size_t kNarrowestShape = 5;
    size_t taken = 0;
    for (const TableColumn& column : columns_) taken += is_flexible(column) ? 1 : column.width + 1;
    const size_t room = std::max(kTableWidth + 1 - std::min(taken, kTableWidth), kNarrowestKernel + kNarrowestShape);
    TableColumn& shape = column_of(TableColumn::Kind::shape);
    shape.width = std::min(shape.width, room - kNarrowestKernel);
    column_of(TableColumn::Kind::kernel).width = std::min(room - shape.width, kWidestKernel);
  }

  std::string begin() override {
    const std::string headings = line_of([](const TableColumn& column) { return column.heading; }, false);
    return (facts_.empty() ? "" : facts_ + '\n') + painted(headings, "1") + '\n';
  }

  std::string add(const Outcome& outcome) override {
    totals_.add(outcome);
    std::string text = line_of([&](const TableColumn& column) { return column.cell(outcome); }, true) + '\n';
    for (const std::string& note : table_notes(outcome))
      text += wrapped(note, "      ", note.starts_with("wrong") ? "31" : "33");
    return text;
  }

  std::string end() override {
    std::string text = "\n";
    for (const std::string& line : totals_.lines()) text += wrapped(line, "", "1");
    return text;
  }

 private:
  static bool is_flexible(const TableColumn& column) {
    return column.kind == TableColumn::Kind::shape || column.kind == TableColumn::Kind::kernel;
  }

  TableColumn& column_of(TableColumn::Kind kind) {
    return *std::find_if(columns_.begin(), columns_.end(),
                         [&](const TableColumn& column) { return column.kind == kind; });
  }

  std::string painted(std::string_view text, std::string_view code) const {
    return colour_ ? fmt::format("\x1B[{}m{}\x1B[0m", code, text) : std::string(text);
  }

  std::string wrapped(std::string_view text, std::string_view indent, std::string_view code) const {
    std::string lines;
    while (!text.empty()) {
      std::string_view line = head_of(text, kTableWidth - indent.size());
      if (line.size() < text.size()) line = line.substr(0, line.rfind(' '));
      lines += fmt::format("{}{}\n", indent, painted(line, code));
      text = trim(text.substr(line.size()));
    }
    return lines;
  }

  std::string line_of(const std::function<std::string(const TableColumn&)>& cell_of, bool is_row) const {
    std::string line;
    size_t position = 0;
    for (const TableColumn& column : columns_) {
      const std::string cell = cell_of(column);
      position += column.width + 1;
      if (column.kind == TableColumn::Kind::verdict) {
        const char* code = cell.starts_with("exact") ? "32" : cell == "wrong" ? "31" : "33";
        line += is_row ? painted(cell, code) : cell;
      } else if (column.kind == TableColumn::Kind::shape && cell.size() > column.width) {
        // A shape is never cut: the rest of its line moves down.
        line += fmt::format("{}\n{:{}}", cell, "", position);
      } else if (column.kind == TableColumn::Kind::number) {
        line += fmt::format("{:>{}} ", cell, column.width);
      } else {
        line += fmt::format("{:<{}} ", elided(cell, column.width), column.width);
      }
    }
    return line;
  }

  std::vector<TableColumn> columns_;
  std::string facts_;
  bool colour_;
  Totals totals_;
};

class MarkdownTable final : public Printer {
 public:
  explicit MarkdownTable(const TableLayout& layout) : columns_(table_columns(layout)), facts_(shared_facts(layout)) {}

  std::string begin() override {
    std::string headings = "|";
    std::string rules = "|";
    for (const TableColumn& column : columns_) {
      headings += fmt::format(" {} |", markdown_text(column.heading));
      rules += column.kind == TableColumn::Kind::number ? "--:|" : "---|";
    }
    return fmt::format("{}{}\n{}\n", facts_.empty() ? "" : markdown_text(facts_) + "\n\n", headings, rules);
  }

  std::string add(const Outcome& outcome) override {
    totals_.add(outcome);
    std::string line = "|";
    for (const TableColumn& column : columns_) {
      std::vector<std::string> parts;
      if (column.kind == TableColumn::Kind::verdict) parts = table_notes(outcome);
      parts.insert(parts.begin(), column.cell(outcome));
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

std::unique_ptr<Printer> make_table(const TableLayout& layout) { return std::make_unique<TerminalTable>(layout); }

std::unique_ptr<Printer> make_markdown_table(const TableLayout& layout) {
  return std::make_unique<MarkdownTable>(layout);
}

}  // namespace convrig::report

#include "results/report/view_text.h"

#include <algorithm>

#include "results/report/terminal_table.h"
#include "support/terminal.h"

namespace convrig::report {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t kMostMarkdownRows = 100;

std::string markdown_grid(const Grid& grid) {
  std::string text = "|";
  std::string rule = "|";
  for (const GridColumn& column : grid.columns) {
    text += fmt::format(" {} |", markdown_text(column.title));
    rule += column.is_number ? "---:|" : "---|";
  }
  text += '\n' + rule + '\n';
  for (size_t row = 0; row < std::min(grid.rows.size(), kMostMarkdownRows); ++row) {
    text += '|';
    for (const GridCell& cell : grid.rows[row])
      text += fmt::format(" {0}{1}{0} |", cell.tone == Tone::bad ? "**" : "", markdown_text(cell.text));
    text += '\n';
  }
  if (grid.rows.size() > kMostMarkdownRows) {
    text += fmt::format("\nThe first {} of {} rows. The page and the other formats have them all.\n", kMostMarkdownRows,
                        grid.rows.size());
  }
  return text;
}

}  // namespace

std::string to_terminal(Grid grid, bool colour) {
  // A problem's description takes two lines of this width.
  constexpr size_t kNarrowestText = 26;
  std::vector<TerminalColumn> columns;
  columns.reserve(grid.columns.size());
  for (const GridColumn& column : grid.columns) {
    columns.push_back({.heading = column.title,
                       .is_number = column.is_number,
                       .least_width = column.is_number ? 0 : kNarrowestText,
                       .move_order = column.is_minor ? static_cast<int>(grid.columns.size() - columns.size()) : 0,
                       .label = column.title + ": {}"});
  }
  for (auto& row : grid.rows) {
    row.resize(columns.size());
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].text = printable(row[i].text);
      columns[i].width = std::max(columns[i].width, width_of(row[i].text));
      for (const std::string_view word : split_words(row[i].text))
        columns[i].least_width = std::max(columns[i].least_width, columns[i].is_number ? 0 : width_of(word));
    }
  }
  const TerminalTable table(std::move(columns), 2, colour);
  std::string text = table.headings();
  for (const auto& row : grid.rows) text += table.row(row);
  return text;
}

std::string toned_paragraph(std::string_view lead, std::string_view text, Tone tone, bool colour) {
  std::string lines = paragraph(lead, printable(text));
  lines.pop_back();
  return in_tone(lines, tone, colour) + '\n';
}

std::string to_terminal(const View& view, bool colour) {
  std::string text;
  if (!view.grid.rows.empty()) text += to_terminal(view.grid, colour) + '\n';
  if (!view.title.empty()) text += paragraph("", printable(view.title));
  for (const std::string& subtitle : view.subtitles) text += paragraph("", printable(subtitle));
  for (const Finding& finding : view.findings) {
    text += '\n' + toned_paragraph("", finding.text, finding.tone, colour);
    for (const std::string& one : finding.cases) text += paragraph("  - ", printable(one));
    for (const Reproduction& command : finding.commands) {
      if (!command.remark.empty()) text += fmt::format("  # {}\n", printable(command.remark));
      text += fmt::format("  {}\n", printable(command.text));
    }
  }
  return text;
}

std::string to_markdown(const View& view) {
  std::string text = fmt::format("### {}\n\n", markdown_text(view.title));
  for (const std::string& subtitle : view.subtitles) text += markdown_text(subtitle) + "  \n";
  text += '\n';
  for (const Finding& finding : view.findings) {
    text += fmt::format("- {0}{1}{0}\n", finding.tone == Tone::bad ? "**" : "", markdown_text(finding.text));
    for (const std::string& one : finding.cases) text += fmt::format("  - {}\n", markdown_text(one));
  }
  return view.grid.rows.empty() ? text : text + '\n' + markdown_grid(view.grid);
}

std::string markdown_text(std::string_view text) {
  const std::string safe = printable(trim(text));
  std::string escaped;
  for (size_t i = 0; i < safe.size(); ++i) {
    const char c = safe[i];
    const auto in_word = [&](size_t at) { return at < safe.size() && (is_letter(safe[at]) || is_digit(safe[at])); };
    const bool harmless = (c == '_' && in_word(i - 1) && in_word(i + 1)) || (c == '>' && i > 0);
    if (contains("\\`*_[]<>|~&$#", {&c, 1}) && !harmless) escaped += '\\';
    escaped += c;
    const bool is_mention_or_address = c == '@' && (!in_word(i - 1) || safe.find('.', i) < safe.find(' ', i));
    // GitHub makes links of these even when they are escaped, but not across a space of no width.
    if (is_mention_or_address || (c == '#' && in_word(i + 1)) || (c == ':' && safe.compare(i + 1, 2, "//") == 0))
      escaped += "&#8203;";
  }
  return escaped;
}

std::string markdown_block(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language, trim(text));
}

}  // namespace convrig::report

#include "results/report/view_text.h"

#include <algorithm>

namespace convrig::report {
namespace {

constexpr size_t kTerminalColumns = 120;
// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t kMostMarkdownRows = 100;

std::string in_tone(const std::string& text, Tone tone, bool colour) {
  constexpr const char* kCodes[] = {"", "32", "33", "1;31", "2"};
  return colour && tone != Tone::plain ? fmt::format("\033[{}m{}\033[0m", kCodes[static_cast<size_t>(tone)], text)
                                       : text;
}

std::string wrapped(std::string_view text, std::string_view first_indent, std::string_view indent) {
  const std::string safe = printable(text);
  std::string lines(first_indent);
  size_t width = first_indent.size();
  bool line_is_empty = true;
  for (const std::string_view word : split_words(safe)) {
    if (!line_is_empty && width + 1 + word.size() > kTerminalColumns) {
      lines += fmt::format("\n{}", indent);
      width = indent.size();
    } else if (!line_is_empty) {
      lines += ' ';
      ++width;
    }
    lines += word;
    width += word.size();
    line_is_empty = false;
  }
  return lines;
}

std::string terminal_grid(const Grid& grid, bool colour) {
  std::vector<std::vector<GridCell>> rows(1);
  for (const GridColumn& column : grid.columns) rows[0].push_back({.text = column.title, .tone = Tone::muted});
  rows.insert(rows.end(), grid.rows.begin(), grid.rows.end());
  std::vector<size_t> widths(grid.columns.size());
  for (auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].text = printable(row[i].text);
      widths[i] = std::max(widths[i], row[i].text.size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = grid.columns[i].is_number ? fmt::format("{:>{}}", row[i].text, widths[i])
                                                         : fmt::format("{:<{}}", row[i].text, widths[i]);
      line += in_tone(cell, row[i].tone, colour) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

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

std::string to_terminal(const View& view, bool colour) {
  std::string text;
  if (!view.grid.rows.empty()) text += terminal_grid(view.grid, colour) + '\n';
  if (!view.title.empty()) text += wrapped(view.title, "", "  ") + '\n';
  for (const std::string& subtitle : view.subtitles) text += wrapped(subtitle, "", "   ") + '\n';
  for (const Finding& finding : view.findings) {
    text += '\n' + in_tone(wrapped(finding.text, "", ""), finding.tone, colour) + '\n';
    for (const std::string& one : finding.cases) text += wrapped(one, "  - ", "    ") + '\n';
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

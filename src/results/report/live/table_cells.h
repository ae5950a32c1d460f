#pragma once

#include <functional>

#include "results/report/live/printer.h"
#include "results/report/terminal_table.h"

// What a table of outcomes says, whether in a terminal or in Markdown.
namespace convrig::report {

struct TableColumn {
  TerminalColumn look;
  std::function<GridCell(const Outcome&)> cell;
};

/// A column that would say the same on every line is left out, and shared_facts says it once. The verdict is the last.
std::vector<TableColumn> table_columns(const TableLayout& layout);
/// "All are f16 nchw", or nothing.
std::string shared_facts(const TableLayout& layout);
/// What follows an outcome's line: its wrong and failed kernels by name, or why it has none.
std::vector<std::string> table_notes(const Outcome& outcome);

}  // namespace convrig::report

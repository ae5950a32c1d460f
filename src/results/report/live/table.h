#pragma once

#include "results/report/live/printer.h"

namespace convrig::report {

/// A row for each problem, within the terminal's width, and then the totals.
std::unique_ptr<Printer> make_table(const TableLayout& layout);
/// The same cells, in full, as a Markdown table.
std::unique_ptr<Printer> make_markdown_table(const TableLayout& layout);

}  // namespace convrig::report

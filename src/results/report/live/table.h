#pragma once

#include "results/report/live/printer.h"

namespace convrig::report {

/// A line for each problem, within 120 columns, and then the totals.
std::unique_ptr<Printer> make_table(const TableLayout& layout);
/// The same cells, in full, as a Markdown table.
std::unique_ptr<Printer> make_markdown_table(const TableLayout& layout);

}  // namespace convrig::report

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/record.h"

namespace convrig {

/// Text as one CSV cell: quoted where needed, and behind an apostrophe if a spreadsheet would take it for a formula.
std::string csv_cell(std::string_view text);
/// Takes back the apostrophe that csv_cell adds.
std::string_view without_formula_guard(std::string_view cell);

/// A line of the record's values under these keys, newline included. Absent values are empty cells.
std::string csv_row(const Record& record, std::span<const std::string_view> keys);

}  // namespace convrig

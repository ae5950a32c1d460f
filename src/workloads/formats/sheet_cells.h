#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convrig::formats::sheet {

struct Cell {
  std::string_view heading;
  std::string_view field;  ///< Of the problem record; empty if it has none.
  bool is_one_axis = false;
  std::string text;
};

/// Rewrites a row's numbers, sizes and directions from how people and spreadsheets write them to how a record does.
/// Throws a Refusal for a cell that can mean two things.
void restate_cells(std::vector<Cell>& row, char delimiter);

}  // namespace convrig::formats::sheet

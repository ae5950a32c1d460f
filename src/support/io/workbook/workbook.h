#pragma once

#include <string>
#include <vector>

#include "support/io/input.h"

namespace convrig {

struct Worksheet {
  std::string name;
  bool is_hidden = false;  ///< Then it has no text.
  std::string text;        ///< The cells' values between tabs, a row a line.
};

/// Whether these first bytes are a zip archive's, as a workbook's are.
bool is_zip(std::string_view start);
/// The sheets of an .xlsx workbook, in order. Throws an Error, which names the input.
std::vector<Worksheet> read_workbook(Input& input);

}  // namespace convrig

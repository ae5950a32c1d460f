#pragma once

#include <string>
#include <string_view>

// Whole numbers as spreadsheets show them.
namespace convrig {

/// Whether it is a whole number with a decimal comma: "8,0" or "8,00".
bool has_zeros_after_comma(std::string_view cell);
/// Whether it is a number with separated thousands: "1,024" or "1 024".
bool has_separated_thousands(std::string_view cell);

/// "1,024", "1.024E+03" and with `decimal_comma` "1024,0" are "1024". Any other text is returned as it is. Throws a
/// Refusal, which names `what`, for a number that the spreadsheet has rounded.
std::string plain_number(std::string_view cell, std::string_view what, bool decimal_comma = false);

}  // namespace convrig

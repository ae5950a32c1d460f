#pragma once

#include <string_view>

// What mail, Markdown, shells and loggers put around a line that someone pastes.
namespace convrig {

/// The line without its margin: quotation marks, a prompt, a list's bullet, and the prefixes of loggers and launchers.
std::string_view without_margin(std::string_view line);
/// Whether the line is a Markdown code fence, perhaps with its language, and nothing more.
bool is_code_fence(std::string_view line);
/// The text without the backticks, asterisks or HTML code tags that enclose all of it.
std::string_view without_emphasis(std::string_view text);
/// Whether the line is the rule below the header of a Markdown table.
bool is_table_rule(std::string_view line);
/// Whether the line has so few numbers that it is a sentence or a title, and no data.
bool is_prose(std::string_view line);
/// Whether the word starts with a dash that a word processor has put in the place of hyphens.
bool starts_with_typeset_dash(std::string_view word);

}  // namespace convrig

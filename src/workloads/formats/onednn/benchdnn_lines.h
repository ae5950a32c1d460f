#pragma once

#include <string>
#include <vector>

#include "support/io/continued_lines.h"

// From the lines of a batch file, a shell script, benchdnn's output or a Markdown page to options and descriptors.
namespace convrig::formats::onednn {

/// Who states a case. benchdnn's output restates each at several stages.
enum class Stage { typed, created, run, reported, timed, summarised };

/// A run of options and descriptors.
struct BatchWords {
  std::vector<std::string> words;
  Stage stage = Stage::typed;
  bool names_program = false;  ///< Then it starts from the defaults, as each line of output does.
  bool stands_alone = false;   ///< A table's row or a span of code, which starts and ends with the defaults.
  std::string warning;
};

/// It starts with a key and a number, and has channels.
bool looks_like_descriptor(std::string_view word);
bool is_batch_option(std::string_view word);
bool is_other_driver(std::string_view option);

ContinuedLines::Rules batch_line_rules();
/// `in_table` is for a line below the rule of a Markdown table.
std::vector<BatchWords> batch_words_in(std::string_view line, bool in_table);

}  // namespace convrig::formats::onednn

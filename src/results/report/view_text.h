#pragma once

#include <string>

#include "results/report/view.h"

namespace convrig::report {

/// A view's heading, grid and findings for a terminal, where the end is what stays in sight.
std::string to_terminal(const View& view, bool colour);
/// A grid that fits the terminal. Its minor columns move below their rows if they must, the last one first.
std::string to_terminal(Grid grid, bool colour);
/// As paragraph(), for any text and in a tone.
std::string toned_paragraph(std::string_view lead, std::string_view text, Tone tone, bool colour);
/// A view's heading, findings and grid, short enough for a pull request's comment.
std::string to_markdown(const View& view);

/// Text that Markdown shows as it is: no markup, link, mention or HTML.
std::string markdown_text(std::string_view text);
/// A fenced block that the text cannot break out of.
std::string markdown_block(std::string_view text, std::string_view language);

}  // namespace convrig::report

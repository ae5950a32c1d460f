#include "formats/io/continued_lines.h"

#include "core/text.h"
#include "formats/io/line_noise.h"

namespace convrig::formats {

std::optional<std::string_view> ContinuedLines::next() {
  const auto line = next_joined();
  if (!line || !contains(*line, kNoBreakSpace)) return line;
  return spaced_ = replaced(*line, kNoBreakSpace, " ");
}

std::optional<std::string_view> ContinuedLines::next_joined() {
  auto line = input_.next_line();
  first_line_ = input_.line_number();
  if (!line || !trim(*line).ends_with('\\')) return line;
  joined_.clear();
  for (; line && trim(*line).ends_with('\\'); line = input_.next_line()) {
    joined_.append(line->substr(0, line->rfind('\\'))).append(joint_);
    if (joined_.size() > Input::kMaxLineBytes) {
      input_.give_up_on_long_line(first_line_);
      return std::nullopt;
    }
  }
  return joined_.append(trim(line.value_or("")));
}

}  // namespace convrig::formats

#include "support/io/continued_lines.h"

#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {

bool goes_on(std::string_view line) {
  line = trim(line);
  return line.ends_with('\\') || line.ends_with(" `");
}

std::string_view without_margin(std::string_view line, std::string_view first, IsArgument is_argument) {
  const auto margin_of = [](std::string_view text) { return text.substr(0, text.find_first_not_of(" \t>#")); };
  const std::string_view margin = margin_of(line);
  const std::string_view rest = line.substr(margin.size());
  constexpr size_t kWidestMargin = 64;
  const auto is_shared = [&](std::string_view mark) {
    return contains(margin_of(first.substr(0, kWidestMargin)), mark);
  };
  if (contains(margin, "#")) return is_shared("#") ? rest : line;
  // Otherwise it may be a redirection.
  if (!contains(margin, ">")) return line;
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  return is_shared(">") || word.starts_with('-') || (is_argument != nullptr && is_argument(word)) ? rest : line;
}

std::optional<std::string_view> ContinuedLines::next() {
  const auto line = next_joined();
  if (!line || !contains(*line, kNoBreakSpace)) return line;
  return spaced_ = replaced(*line, kNoBreakSpace, " ");
}

std::optional<std::string_view> ContinuedLines::next_joined() {
  auto line = input_.next_line();
  first_line_ = input_.line_number();
  if (!line || !goes_on(*line)) return line;
  joined_.clear();
  for (; line && goes_on(*line); line = input_.next_line()) {
    joined_.append(without_margin(line->substr(0, line->find_last_of("\\`")), joined_, is_argument_)).append(joint_);
    if (joined_.size() > Input::kMaxLineBytes) {
      input_.give_up_on_long_line(first_line_);
      return std::nullopt;
    }
  }
  return joined_.append(trim(without_margin(line.value_or(""), joined_, is_argument_)));
}

}  // namespace convrig

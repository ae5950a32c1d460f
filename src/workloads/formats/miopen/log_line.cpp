#include "workloads/formats/miopen/log_line.h"

#include <algorithm>

#include "workloads/formats/miopen/arguments.h"
#include "workloads/formats/miopen/command.h"

namespace convrig::formats::miopen {
namespace {

constexpr std::string_view kProgram = "MIOpenDriver";
constexpr size_t kNowhere = std::string_view::npos;

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_space(text[0])) text.remove_prefix(1);
  return text;
}

std::string_view leading_name(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && (is_letter(text[length]) || is_digit(text[length]) || text[length] == '_')) ++length;
  return text.substr(0, length);
}

// What follows the program's name and a space, if the name at `position` is used as a command.
std::optional<std::string_view> arguments_after_program(std::string_view line, size_t position) {
  std::string_view rest = line.substr(position + kProgram.size());
  for (const std::string_view suffix : {".exe", ":", "\"", "'"}) {
    if (rest.starts_with(suffix)) rest.remove_prefix(suffix.size());
  }
  if (rest.empty() || !is_space(rest[0])) return std::nullopt;
  return without_leading_space(rest);
}

bool flag_follows(std::string_view text) {
  const std::string_view rest = without_leading_space(text);
  return rest.size() < text.size() && is_driver_flag(rest.substr(0, rest.find_first_of(" \t=")));
}

// A misspelt BASE counts too if flags follow it, so that it is refused and not passed over.
bool starts_convolution(std::string_view arguments) {
  const std::string_view base = leading_name(arguments);
  if (arguments.size() > base.size() && contains("\"'`", arguments.substr(base.size(), 1)))
    return false;  // Prose that quotes the program's name and BASE.
  return dtype_of_base(base) || (base.starts_with("conv") && flag_follows(arguments.substr(base.size())));
}

std::optional<Direction> direction_in(std::string_view function) {
  if (contains(function, "BackwardData")) return Direction::bwd_data;
  if (contains(function, "BackwardWeights")) return Direction::bwd_weight;
  if (contains(function, "Forward")) return Direction::fwd;
  return std::nullopt;
}

// The tag is the word before the program's path: "[LogCmdConvolution]" or "miopenConvolutionForward:".
void read_tag(std::string_view before_program, FoundCommand& found) {
  const size_t path = before_program.rfind(' ');
  if (path == kNowhere) return;
  const std::string_view before_path = trim(before_program.substr(0, path));
  if (before_path.ends_with("[LogCmdConvolution]")) {
    found.tag = Tag::execution;
    return;
  }
  if (!before_path.ends_with(']') && !before_path.ends_with(':')) return;
  const std::string_view word = before_path.substr(before_path.rfind(' ') + 1);
  if (!contains(word, "Convolution") || !(contains(word, "miopen") || contains(word, "LogCmd"))) return;
  found.tag = contains(word, "Find") ? Tag::find : Tag::execution;
  found.direction = direction_in(word);
}

// Lists often leave the program out. Then BASE must be a whole word with one of the driver's flags after it.
std::optional<FoundCommand> find_bare_command(std::string_view line) {
  for (size_t position = line.find("conv"); position != kNowhere; position = line.find("conv", position + 1)) {
    if (position > 0 && !is_space(line[position - 1]) && !contains("\"'`*|>", line.substr(position - 1, 1))) continue;
    const std::string_view text = line.substr(position);
    const std::string_view base = leading_name(text);
    // One with a type that no record has is refused, and not passed over.
    const bool has_type = base.starts_with("convfp") || base.starts_with("convbf") || base.starts_with("convint");
    if (!(has_type || dtype_of_base(base)) || !flag_follows(text.substr(base.size()))) continue;
    const std::string_view before = trim(line.substr(0, position));
    if (!before.ends_with("-m") && !before.ends_with("--mode")) return FoundCommand{.text = trim(text)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<FoundCommand> find_command(std::string_view line) {
  for (size_t position = line.find(kProgram); position != kNowhere; position = line.find(kProgram, position + 1)) {
    const auto arguments = arguments_after_program(line, position);
    if (!arguments || !starts_convolution(*arguments)) continue;
    FoundCommand found{.text = trim(*arguments), .may_be_echo = position == 0};
    read_tag(line.substr(0, position), found);
    return found;
  }
  return find_bare_command(line);
}

std::string_view split_off_next_command(FoundCommand& found) {
  const std::string_view text = found.text;
  const auto next = find_command(text.substr(leading_name(text).size()));
  if (!next) return {};
  size_t cut = static_cast<size_t>(next->text.data() - text.data());
  if (contains(text.substr(0, cut), " # ") && next->tag == Tag::none) return {};
  // Its prefix goes with it: another rank's log line may be glued to this one's last value.
  for (const std::string_view start : {"MIOpen(", "MIOpen:", "MIOpenDriver"}) {
    cut = std::min(cut, text.substr(0, cut).find(start));
  }
  found.text = trim(text.substr(0, cut));
  return text.substr(cut);
}

bool is_quoted_in_comment(std::string_view line, const FoundCommand& found) {
  line = trim(line);
  // "#1" numbers a command.
  const bool is_comment =
      line.starts_with("// ") || line.starts_with("<!--") || (line.size() > 1 && line[0] == '#' && !is_digit(line[1]));
  if (found.tag != Tag::none || !is_comment || found.text.data() < line.data()) return false;
  std::string_view before = line.substr(0, static_cast<size_t>(found.text.data() - line.data()));
  before.remove_prefix(std::min(before.find_first_not_of(line[0]), before.size()));
  for (const std::string_view word : split_words(before)) {
    if (contains(word, "=")) continue;
    const bool is_program = word.find_first_of("`\"'") == kNowhere && (contains(word, kProgram) || contains(word, "/"));
    return !is_program &&
           !contains(" sudo time env srun mpirun numactl taskset docker cd gdb rocgdb rocprof rocprofv3 ",
                     fmt::format(" {} ", word));
  }
  return false;
}

bool names_driver(std::string_view line) {
  const size_t position = line.find(kProgram);
  const auto arguments = position != kNowhere ? arguments_after_program(line, position) : std::nullopt;
  return arguments && flag_follows(arguments->substr(leading_name(*arguments).size()));
}

}  // namespace convrig::formats::miopen

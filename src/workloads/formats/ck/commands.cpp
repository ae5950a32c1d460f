#include "workloads/formats/ck/commands.h"

#include <algorithm>

#include "support/io/continued_lines.h"
#include "workloads/formats/ck/profiler.h"

namespace convrig::formats::ck {
namespace {

struct CommandLine {
  std::string_view operation;
  std::vector<std::string_view> arguments;  // The positional ones after the operation.
};

constexpr bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// Takes the words up to an option, a comment, a shell operator or a closing quote.
std::vector<std::string_view> take_arguments(std::string_view& text) {
  std::vector<std::string_view> arguments;
  for (text = trim(text); !text.empty() && !text.starts_with("--") && text[0] != '#'; text = trim(text)) {
    const bool quoted = (text[0] == '"' || text[0] == '\'') && text.size() > 1 && !is_space(text[1]);
    const size_t begin = quoted ? 1 : 0;
    const size_t end = std::min(text.find_first_of(" \t\"'`;|&<>),*", begin), text.size());
    const std::string_view word = text.substr(begin, end - begin);
    const bool is_redirection = text.substr(end).starts_with('>') && (word == "1" || word == "2");
    if (word.empty() || is_redirection || direction_of_operation(word)) break;
    // A remark, unless numbers go on after it as they would after a misspelt one.
    constexpr size_t kFewestArguments = 17;
    const std::string_view after = trim(text.substr(end));
    const bool is_prose = (is_letter(word[0]) || word[0] == '(') && (after.empty() || !is_digit(after[0]));
    if (is_prose && word != "all" && arguments.size() >= kFewestArguments) break;
    arguments.push_back(word);
    text.remove_prefix(quoted ? std::min(end + 1, text.size()) : end);
    if (!text.empty() && !is_space(text[0])) break;
  }
  return arguments;
}

// Not prose that names the operation. What is a command is refused if it is malformed, and not passed over.
bool is_command(const CommandLine& command, bool follows_program, bool ends_line) {
  const std::vector<std::string_view>& arguments = command.arguments;
  constexpr int kMoreThanProseHas = 10;
  const auto is_argument = [](std::string_view word) { return is_digit(word[0]) || word[0] == '$'; };
  const auto numbers = std::count_if(arguments.begin(), arguments.end(), is_argument);
  const bool starts_right = arguments.size() > 1 && is_argument(arguments[0]) && is_argument(arguments[1]);
  if (!follows_program && !direction_of_operation(command.operation))
    return starts_right && numbers >= kMoreThanProseHas;
  return starts_right || numbers >= kMoreThanProseHas ||
         (follows_program && ends_line && numbers == std::ssize(arguments));
}

// Takes the next command, and the text before it, from the line.
std::optional<CommandLine> take_command(std::string_view& line) {
  constexpr std::string_view kStem = "conv";
  for (size_t stem = line.find(kStem); stem != std::string_view::npos; stem = line.find(kStem)) {
    const auto begin =
        std::find_if_not(std::make_reverse_iterator(line.begin() + stem), line.rend(), is_name_character).base();
    const auto end = std::find_if_not(line.begin() + stem, line.end(), is_name_character);
    const bool follows_program = trim(std::string_view(line.begin(), begin)).ends_with("ckProfiler");
    CommandLine command{.operation = {begin, end}};
    line = {end, line.end()};
    const bool names_direction = contains(command.operation, "_fwd") || contains(command.operation, "_bwd");
    if (!(follows_program || names_direction) || (!line.empty() && !is_space(line[0]))) continue;
    command.arguments = take_arguments(line);
    // A build's instances are listed with --instances.
    if (is_command(command, follows_program, line.empty()) && !line.starts_with("--instances")) return command;
  }
  return std::nullopt;
}

// The forms differ by one argument: fwd's index_type came in 2024, and bwd_data's split_k later.
Problem problem_of(const CommandLine& command, Messages& messages) {
  const std::optional<Direction> dir = direction_of_operation(command.operation);
  if (!dir) throw Refusal("convrig does not read the operation {}", in_quotes(command.operation));
  const std::vector<std::string_view>& words = command.arguments;
  const auto count = std::ssize(words);
  const int64_t rank = (count - 11) / 6;
  const int64_t extra = (count - 11) % 6;
  const bool needs_extra = *dir == Direction::bwd_weight;
  if (rank < 1 || rank > kMaxRank || extra > 1 || (needs_extra && extra == 0)) {
    throw Refusal("{} has {}; it takes 18, 24 or 30 for 1D, 2D or 3D{}", operation_name(*dir),
                  counted(count, "argument"), needs_extra ? "" : ", or one less in its older form");
  }
  auto word = words.begin() + (*dir == Direction::fwd ? 6 + extra : 6);
  const auto number = [&](std::string_view what) { return parse_integer(*word++, what); };
  if (const int64_t stated = number("the number of dimensions"); stated != rank) {
    throw Refusal("the number of dimensions is {}, but {} arguments mean {}D", stated, count, rank);
  }
  Problem problem{.dir = *dir};
  apply_codes(parse_integer(words[0], "the data type"), parse_integer(words[1], "the layout"), problem, messages);
  problem.groups = number("G");
  problem.n = number("N");
  problem.k = number("K");
  problem.c = number("C");
  multiply_channels(problem);
  problem.axes.resize(static_cast<size_t>(rank));
  for (const auto& [key, field] : kLists) {
    for (Axis& axis : problem.axes) axis.*field = number(key);
  }
  return problem;
}

// The arguments are bare numbers, so only their count shows whether a line's end lay within one.
Joint arguments_joint(std::string_view line, std::string_view next) {
  if (!contains(line, "_") && !contains(line, "ckProfiler")) return Joint::none;
  std::string_view rest = next;
  if (take_command(rest)) return Joint::none;
  // With a whole command, its problem.
  const auto read = [](std::string_view text) -> std::optional<std::optional<Problem>> {
    std::optional<CommandLine> last;
    while (auto command = take_command(text)) last = std::move(command);
    if (!last || !last->operation.starts_with("grouped_conv_")) return std::nullopt;
    try {
      Messages unheard([](const std::string&) {});
      return problem_of(*last, unheard);
    } catch (const Refusal&) {
      return std::optional<Problem>();
    }
  };
  const auto alone = read(line);
  const std::vector<std::string_view> numbers = take_arguments(rest = next);
  const bool goes_on =
      !numbers.empty() && std::ranges::all_of(numbers, [](auto word) { return to_integer(word) || word == "all"; });
  if (alone && !goes_on) return Joint::none;
  const auto spaced = read(fmt::format("{} {}", line, next));
  const auto glued = read(fmt::format("{}{}", line, next));
  if (!alone) return spaced && (*spaced || !glued || !*glued) ? Joint::space : glued ? Joint::nothing : Joint::none;
  if (!spaced || !glued) return Joint::none;
  // A number that is split in two makes an older form look like the newer one, and so the other way round.
  if (*spaced && *glued) return *spaced == *glued ? Joint::space : Joint::doubtful;
  if (*spaced) return Joint::space;
  if (*glued) return *alone && *alone != *glued ? Joint::doubtful : Joint::nothing;
  return *alone ? Joint::none : Joint::space;
}

const ContinuedLines::Rules& command_rules() {
  static const ContinuedLines::Rules kRules{
      .wrapped = arguments_joint, .is_argument = [](std::string_view word) { return to_integer(word).has_value(); }};
  return kRules;
}

}  // namespace

bool recognises_commands(std::string_view text) {
  if (!contains(text, "grouped_conv_") && !contains(text, "ckProfiler")) return false;
  Input input("", open_view(text));
  ContinuedLines lines(input, command_rules());
  while (auto line = lines.next()) {
    if (contains(*line, "grouped_conv_") && take_command(*line)) return true;
  }
  return false;
}

void read_commands(Input& input, ReadContext& reading) {
  ContinuedLines lines(input, command_rules());
  while (auto line = lines.next()) {
    if (trim(*line).starts_with('#')) continue;
    while (const auto command = take_command(*line)) {
      if (!reading.next_item()) continue;
      try {
        lines.require_certain();
        reading.add({.problem = problem_of(*command, reading.messages()), .origin = lines.place()});
        reading.warn_if_unfinished(input);
      } catch (const Refusal& refusal) {
        reading.refuse(input, lines.first_line(), refusal.what());
      }
    }
  }
}

void write_commands(const Workload& workload, WriteContext& writing) {
  const WriteOptions& options = writing.options();
  const Settings settings{
      .form = options.ck_form, .verify = options.ck_verify.value_or(Settings().verify), .time = options.ck_time};
  writing.for_each(restated_for_profiler(workload, writing), [&](const Entry& entry) {
    writing.text += fmt::format("ckProfiler {}\n", join(profiler_arguments(entry.problem, settings), " "));
    writing.drop_usage(entry);
  });
}

}  // namespace convrig::formats::ck

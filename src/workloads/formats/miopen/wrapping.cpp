#include "workloads/formats/miopen/wrapping.h"

#include <algorithm>

#include "support/io/decoration.h"
#include "workloads/formats/miopen/arguments.h"
#include "workloads/formats/miopen/command.h"
#include "workloads/formats/miopen/fusion.h"
#include "workloads/formats/miopen/log_line.h"

namespace convrig::formats::miopen {
namespace {

// The flags whose values are part of a problem, and can have several digits.
constexpr std::string_view kSizeLetters = "!HW@yx$pq#uv^lj%YXnckg";

std::string joined_by(Joint joint, std::string_view line, std::string_view next) {
  return fmt::format("{}{}{}", line, joint == Joint::space ? " " : "", next);
}

std::optional<FoundCommand> any_command(std::string_view line) {
  const auto found = find_command(line);
  return found ? found : find_fusion(line);
}

std::optional<FoundCommand> last_command(std::string_view line) {
  auto found = any_command(line);
  while (found) {
    const auto later = find_command(split_off_next_command(*found));
    if (!later) break;
    found = later;
  }
  return found;
}

// The break lies in the log's prefix, in the program's name or in BASE, or before the first flag.
Joint joint_before_flags(std::string_view line, std::string_view next) {
  const auto own = any_command(next);
  if (own && own->tag != Tag::none) return Joint::none;
  for (const Joint joint : {Joint::space, Joint::nothing}) {
    const std::string joined = joined_by(joint, line, next);
    const auto found = any_command(joined);
    if (found && (!own || found->tag != Tag::none)) return joint;
  }
  return Joint::none;
}

// The next line is a number, and then at most a remark that is no sentence.
bool may_end_number(std::string_view next) {
  const size_t digits = std::min(next.find_first_not_of("0123456789"), next.size());
  const std::string_view rest = trim(next.substr(digits));
  return digits > 0 && (rest.empty() || contains("<>#|&;*`\"'(+-", rest.substr(0, 1)) || rest.starts_with("2>"));
}

Joint joint_among_flags(std::string_view command, std::string_view next) {
  for (const Joint joint : {Joint::space, Joint::nothing}) {
    const std::string joined = joined_by(joint, command, next);
    const std::string_view base = std::string_view(joined).substr(0, joined.find_first_of(" \t"));
    const Pairs pairs = pairs_in(joined);
    if (!pairs.is_sound || pairs.end <= command.size() || !(dtype_of_base(base) || is_fusion(base))) continue;
    // A sentence can start with a flag too.
    if (pairs.repeats_flag && pairs.has_remark && !pairs_in(command).repeats_flag) return Joint::none;
    // A line of dashes is a rule or a signature's mark.
    if (joint == Joint::space && next.find_first_not_of('-') == std::string_view::npos) return Joint::none;
    const bool only_lengthens_number = joint == Joint::nothing && pairs.last_flag != 0 && is_digit(command.back()) &&
                                       pairs.last_flag_start < command.size() &&
                                       !contains("IfO", {&pairs.last_flag, 1});
    if (!only_lengthens_number) return joint;
    return contains(kSizeLetters, {&pairs.last_flag, 1}) && may_end_number(next) ? Joint::doubtful : Joint::none;
  }
  // A quote or a shell's operator has ended it, so nothing that is joined would be read.
  if (const Pairs pairs = pairs_in(joined_by(Joint::space, command, next));
      pairs.is_sound && pairs.end <= command.size())
    return Joint::none;
  // What goes on with flags belongs to the command, even if the two are then refused.
  const std::string_view word = next.substr(0, next.find(' '));
  const bool starts_with_flag = (word.size() == 2 || word.starts_with("--")) && is_driver_flag(word);
  if (starts_with_flag) return Joint::space;
  const Pairs own = pairs_in(fmt::format("conv {}", next.substr(word.size())));
  const bool goes_on_with_pairs = is_digit(word[0]) && own.last_flag != 0;
  return goes_on_with_pairs ? Joint::space : Joint::none;
}

}  // namespace

Joint command_joint(std::string_view line, std::string_view next) {
  if (next.starts_with("MIOpen(") || next.starts_with('#')) return Joint::none;
  const bool may_hold_base =
      contains(line, "conv") || line.ends_with("con") || line.ends_with("co") || line.ends_with('c');
  if (!may_hold_base && !contains(line, "MIOpen") && !contains(line, "LogCmd")) return Joint::none;
  const auto found = last_command(line);
  if (!found) return joint_before_flags(line, next);
  if (contains(next, "MIOpenDriver")) return Joint::none;
  return joint_among_flags(found->text, next);
}

bool may_go_on_with(std::string_view command, std::string_view line) {
  if (trim(line).starts_with('#')) return false;
  std::string flags;
  for (std::string_view word : split_words(line)) {
    if (flags.empty()) word.remove_prefix(std::min(word.find_first_not_of("\"'`*("), word.size()));
    constexpr size_t kDashBytes = 3;
    const std::string plain =
        starts_with_typeset_dash(word) ? fmt::format("-{}", word.substr(kDashBytes)) : std::string(word);
    if (!flags.empty() || ((plain.size() == 2 || plain.starts_with("--")) && is_driver_flag(plain)))
      flags.append(" ").append(plain);
  }
  if (flags.empty()) return false;
  const Pairs own = pairs_in("conv" + flags);
  // A sentence names one flag, and goes on.
  if ((own.flags.count() == 1 && (own.has_remark || !own.is_sound)) || (own.flags & pairs_in(command).flags).any())
    return false;
  const auto is_given = [&](char flag) { return own.flags[static_cast<size_t>(flag)]; };
  return std::ranges::any_of(kSizeLetters, is_given) || std::ranges::any_of(std::string_view("FIfO_"), is_given);
}

}  // namespace convrig::formats::miopen

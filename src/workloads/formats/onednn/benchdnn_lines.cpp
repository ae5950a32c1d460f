#include "workloads/formats/onednn/benchdnn_lines.h"

#include <algorithm>
#include <set>

#include "support/io/decoration.h"
#include "workloads/formats/onednn/batch_options.h"

namespace convrig::formats::onednn {
namespace {

using WordList = std::vector<std::string_view>;

std::optional<Stage> stage_marked_by(std::string_view word) {
  if (word == "create:") return Stage::created;
  if (word == "run:") return Stage::run;
  if (word == "__REPRO:") return Stage::reported;
  const bool is_program = !word.starts_with("--") && (word.ends_with("benchdnn") || word.ends_with("benchdnn.exe"));
  return is_program ? std::optional(Stage::typed) : std::nullopt;
}

bool starts_command(std::string_view word) { return stage_marked_by(word).has_value(); }

// A descriptor's name may hold these marks, in quotes.
size_t end_of_shell_command(std::string_view word) {
  if (word == "&") return 0;
  const std::string_view unquoted = word.substr(0, word.find_first_of("\"'"));
  const size_t end = std::min({unquoted.find(';'), unquoted.find("&&"), unquoted.find("||")});
  return end != std::string_view::npos || unquoted == word ? end : word.find_first_of(";&|", word.find_last_of("\"'"));
}

std::vector<std::vector<std::string_view>> shell_commands_in(const std::vector<std::string_view>& words) {
  std::vector<std::vector<std::string_view>> commands(1);
  for (std::string_view word : words) {
    for (size_t end = 0; (end = end_of_shell_command(word)) != std::string_view::npos; commands.emplace_back()) {
      if (end > 0) commands.back().push_back(word.substr(0, end));
      word.remove_prefix(std::min(word.find_first_not_of(";&|", end), word.size()));
    }
    if (!word.empty()) commands.back().push_back(word);
  }
  return commands;
}

bool is_descriptor_and_no_file(std::string_view word) {
  return looks_like_descriptor(word) && word.substr(0, word.find('"')).find_first_of("./") == std::string_view::npos;
}

// By the program's name, or else by a descriptor after a variable or an option, which `echo` or `mkdir` would lack.
bool may_run_benchdnn(const std::vector<std::string_view>& command) {
  const auto is_sign = [](std::string_view word) { return word[0] == '$' || word.starts_with("--"); };
  const auto sign = std::find_if(command.begin(), command.end(), is_sign);
  return std::any_of(command.begin(), command.end(), starts_command) ||
         std::any_of(sign, command.end(), is_descriptor_and_no_file);
}

// Whether it could be the start of a descriptor: keys and numbers, with no key twice, and then perhaps a name.
bool has_descriptor_syntax(std::string_view word) {
  std::set<std::string_view> keys;
  while (!word.empty() && word[0] != 'n') {
    const std::string_view key = word.substr(0, word.find_first_of("0123456789"));
    const bool is_last = key.size() == word.size();
    const std::string_view known = " g mb ic oc id ih iw od oh ow kd kh kw sd sh sw pd ph pw dd dh dw ";
    if (key.empty() || !contains(known, fmt::format(" {}{}", key, is_last ? "" : " ")) || !keys.insert(key).second)
      return false;
    word.remove_prefix(std::min(word.find_first_not_of("0123456789", key.size()), word.size()));
    if (word.starts_with('_')) word.remove_prefix(1);
  }
  return !keys.empty();
}

bool is_case(std::string_view word) { return looks_like_descriptor(word) || word.starts_with("--batch="); }
bool is_batch_word(std::string_view word) { return is_batch_option(word) || looks_like_descriptor(word); }

std::string_view without_sentence_marks(std::string_view word) {
  const size_t first = word.find_first_not_of("*([");
  if (first == std::string_view::npos) return word;
  std::string_view inner = word.substr(first);
  if (contains(inner, "n\"")) inner = inner.substr(0, inner.rfind('"') + 1);
  while (!inner.empty() && contains("*)].,:!?", inner.substr(inner.size() - 1))) inner.remove_suffix(1);
  if (looks_like_descriptor(inner)) return inner;
  return word.starts_with("**") ? word.substr(2) : word;
}

// What follows the last descriptor, unless it could be a broken part of one.
void drop_remark(WordList& words) {
  const auto last = std::find_if(words.rbegin(), words.rend(), is_case);
  if (last == words.rend()) return;
  const auto remark = std::find_if_not(last.base(), words.end(), [](std::string_view word) {
    return (is_batch_option(word) && word.size() > 2 && is_letter(word[2])) || word[0] == '$' ||
           word.starts_with("-v") || (has_descriptor_syntax(word) && std::ranges::any_of(word, is_digit));
  });
  words.erase(remark, words.end());
}

void add_command(WordList words, std::vector<BatchWords>& found) {
  const auto ends_command = [](std::string_view word) {
    return word[0] == '|' || word[0] == '>' || word[0] == '<' || word.starts_with("2>") || word.starts_with("&>");
  };
  words.erase(std::ranges::find_if(words, ends_command), words.end());
  for (std::string_view& word : words) word = without_sentence_marks(word);
  if (words.empty() || contains(words[0], "_verbose,")) return;
  BatchWords& command = found.emplace_back();
  if (const auto mark = std::find_if(words.rbegin(), words.rend(), starts_command); mark != words.rend()) {
    command.stage = *stage_marked_by(*mark);
    command.names_program = command.stage == Stage::typed;
    words.erase(words.begin(), mark.base());
    // A sentence may name the program too.
    if (!words.empty() && std::ranges::none_of(words, is_batch_word) && is_letter(words[0][0])) return found.pop_back();
  } else if (std::ranges::none_of(words, looks_like_descriptor) && !is_batch_option(words[0])) {
    if (words.size() == 1 && std::ranges::any_of(words[0], is_digit) && !contains(words[0], ":"))
      command.warning = "skipped a line with no option or descriptor";
    return;
  }
  const auto is_plain_word = [](std::string_view word) {
    return !is_batch_word(word) && word[0] != '$' && !word.starts_with('-') && !starts_with_typeset_dash(word) &&
           !contains(word, "=") && !(has_descriptor_syntax(word) && std::ranges::any_of(word, is_digit));
  };
  if (!command.names_program || (!words.empty() && is_letter(words[0][0])))
    words.erase(words.begin(), std::ranges::find_if_not(words, is_plain_word));
  drop_remark(words);
  command.words.assign(words.begin(), words.end());
}

void add_commands(std::string_view line, std::vector<BatchWords>& found) {
  WordList words = split_words(line);
  words.erase(std::ranges::find_if(words, [](std::string_view word) { return word[0] == '#'; }), words.end());
  if (std::ranges::none_of(words, starts_command)) return add_command(std::move(words), found);
  for (WordList& command : shell_commands_in(words)) {
    if (may_run_benchdnn(command)) add_command(std::move(command), found);
  }
}

// The case runs from the first option to the end of the descriptor. Options hold commas too.
BatchWords timed_case(std::string_view line) {
  BatchWords timed{.stage = Stage::timed};
  const size_t start = line.find(",--");
  if (start == std::string_view::npos) {
    if (!contains(line, "%")) timed.warning = "skipped a perf line that has no options";
    return timed;
  }
  for (const std::string_view word : split_words(line.substr(start + 1))) {
    const bool is_option = is_batch_option(word);
    const size_t name = word.find("n\"");
    const size_t name_end = name < word.find(',') ? word.find('"', name + 2) : 0;
    timed.words.emplace_back(is_option ? word : word.substr(0, word.find(',', name_end)));
    if (!is_option) break;
  }
  return timed;
}

bool is_direction_cell(std::string_view cell) {
  return contains(" FWD_B FWD_D FWD_I BWD_D BWD_W BWD_WB ", fmt::format(" {} ", to_upper(without_emphasis(cell))));
}

BatchWords table_row(std::string_view line) {
  std::string text;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool opens_tag = line[i] == '<' && i + 1 < line.size() && (is_letter(line[i + 1]) || line[i + 1] == '/');
    constexpr size_t kLongestTag = 200;
    const size_t length = opens_tag ? line.substr(i, kLongestTag).find('>') : std::string_view::npos;
    if (length != std::string_view::npos) i += length;
    text += length != std::string_view::npos || line[i] == '`' ? ' ' : line[i];
  }
  BatchWords row{.stands_alone = true};
  for (const std::string_view cell : split(text, '|')) {
    const std::string word = to_upper(without_emphasis(cell));
    if (is_direction_cell(cell)) row.words.push_back("--dir=" + word);
    if (contains(" F16 BF16 F64 S8 U8 FP16 INT8 ", fmt::format(" {} ", word)))
      row.warning = fmt::format("the cell {} is not read; write it as --dt=TYPE", in_quotes(trim(cell)));
    for (const std::string_view part : split_words(cell)) {
      const std::string_view bare = without_sentence_marks(part);
      if (looks_like_descriptor(bare) || (bare.size() > 2 && bare.starts_with("--") && is_letter(bare[2])))
        row.words.emplace_back(bare);
    }
  }
  const auto cases = std::ranges::count_if(row.words, is_case);
  if (cases == 0) return {};
  // The columns may be in any order.
  if (cases == 1) std::stable_partition(row.words.begin(), row.words.end(), std::not_fn(is_case));
  return row;
}

bool is_sound_option(std::string_view word) {
  const size_t equals = std::min(word.find('='), word.size());
  if (word == "--conv" || word == "--deconv" || word.starts_with("--batch=") || is_other_driver(word)) return true;
  try {
    BatchOptions().set(word.substr(0, equals), word.substr(std::min(equals + 1, word.size())));
    return equals < word.size() || word == "--reset";
  } catch (const Refusal&) {
    return false;
  }
}

// Options are state, so a break at a space does no harm, except in a line that stands alone.
Joint batch_joint(std::string_view line, std::string_view next) {
  if (line.starts_with('#') || contains(line, " #") || next.starts_with('#') || is_table_rule(line)) return Joint::none;
  const std::string_view last = line.substr(line.find_last_of(" \t`") + 1);
  const std::string_view first = next.substr(0, next.find_first_of(" \t`"));
  const std::string_view second = trim(next.substr(first.size()));
  if (last.empty() || first.empty() || starts_command(first) || first.starts_with("perf,")) return Joint::none;
  const std::string glued = fmt::format("{}{}", last, first);
  if (const size_t timed = line.find("perf,"); timed != std::string_view::npos) {
    const BatchWords so_far = timed_case(line.substr(timed));
    const bool has_case = !so_far.words.empty() && looks_like_descriptor(so_far.words.back());
    const bool has_ended = has_case
                               ? !line.ends_with(so_far.words.back()) || !contains(next, ",")
                               : so_far.words.empty() && std::ranges::any_of(split(line, ','), looks_like_descriptor);
    if (has_ended || contains(line, "%")) return Joint::none;
    const bool starts_word = first.starts_with("--") ||
                             (looks_like_descriptor(first) && has_descriptor_syntax(first.substr(0, first.find(','))));
    return starts_word && is_sound_option(last.substr(last.find(",--") + 1)) ? Joint::space : Joint::doubtful;
  }
  const bool is_sentence =
      !second.empty() && is_letter(second[0]) && !looks_like_descriptor(second.substr(0, second.find(' ')));
  const std::string_view sizes =
      std::string_view(glued).substr(0, last.find("n\"") == std::string_view::npos ? glued.size() : 0);
  if (has_descriptor_syntax(last) && !is_sentence) {
    if (std::ranges::count(last, '"') == 1) return contains(first, "\"") ? Joint::nothing : Joint::none;
    if (last.ends_with('n') && first.starts_with('"')) return Joint::nothing;
    const bool is_piece =
        !contains(last, "n") && (first[0] != 'n' || first.starts_with("n\"")) && has_descriptor_syntax(sizes);
    if (is_piece && is_digit(last.back()) && to_integer(first)) return Joint::doubtful;
    if (is_piece && std::ranges::any_of(glued, is_digit) &&
        (is_digit(last.back()) || !looks_like_descriptor(first) || last.size() > 1))
      return Joint::nothing;
  }
  if (last.starts_with('-') && !is_sentence && !(looks_like_descriptor(first) && is_sound_option(last))) {
    const bool starts_option = first.starts_with("--") || first.starts_with("-v");
    if (!starts_option && (is_sound_option(glued) || (second.empty() && !is_sound_option(last) && last != "---")))
      return Joint::nothing;
    if (!starts_option && !is_sound_option(last) && is_batch_option(glued)) return Joint::nothing;
  }
  const bool is_open_span = std::ranges::count(line, '`') % 2 == 1 && !contains(line, "```");
  const bool is_open_row = line.starts_with('|') && !line.ends_with('|') && !next.starts_with('|');
  if (is_open_span || is_open_row) return Joint::space;
  // The mark that makes a line of output one.
  return starts_command(glued) && !starts_command(last) ? Joint::nothing : Joint::none;
}

// benchdnn glues the next token on, and a shell does so only where both touch the line's end.
bool glues_batch_words(std::string_view before, std::string_view next) {
  if (trim(before).ends_with(',')) return !trim(next).starts_with("--");
  if (before.empty() || is_space(before.back()) || trim(next).starts_with("--")) return false;
  const std::string_view last = before.substr(before.find_last_of(" \t") + 1);
  const std::string_view first = trim(next).substr(0, trim(next).find_first_of(" \t"));
  return !looks_like_descriptor(first) || has_descriptor_syntax(fmt::format("{}{}", last, first));
}

}  // namespace

bool looks_like_descriptor(std::string_view word) {
  if (word.empty() || !is_letter(word[0])) return false;
  const auto starts_name = [](char c) { return c == 'n' || c == '"'; };
  const std::string sizes = to_lower({word.begin(), std::ranges::find_if(word, starts_name)});
  const auto has_key = [&](std::string_view key) {
    const size_t position = sizes.find(key);
    return position != std::string::npos && position + key.size() < sizes.size() &&
           is_digit(sizes[position + key.size()]);
  };
  return has_key("ic") || has_key("oc") || (sizes.starts_with("mb") && has_key("mb"));
}

bool is_batch_option(std::string_view word) {
  const bool is_rule = word.find_first_not_of('-') == std::string_view::npos;
  return (word.starts_with("--") && !is_rule) || (word.starts_with("-v") && word.size() < 5);
}

bool is_other_driver(std::string_view option) {
  static const WordList kOthers = split_words(
      "--binary --bnorm --brgemm --concat --eltwise --gnorm --graph --ip --lnorm --lrn --matmul --pool "
      "--prelu --reduction --reorder --resampling --rnn --self --shuffle --softmax --sum --zeropad");
  return std::ranges::find(kOthers, option) != kOthers.end();
}

ContinuedLines::Rules batch_line_rules() { return {batch_joint, glues_batch_words, is_descriptor_and_no_file}; }

std::vector<BatchWords> batch_words_in(std::string_view line, bool in_table) {
  line = trim(line);
  if (const size_t timed = line.find("perf,"); timed != std::string_view::npos && !line.starts_with('#') &&
                                               (timed == 0 || !is_letter(line[timed - 1])) &&
                                               (timed == 0 || contains(line, ",--"))) {
    return {timed_case(line.substr(timed))};
  }
  if (line.starts_with('|') || (in_table && contains(line, "|"))) return {table_row(line)};
  std::vector<BatchWords> found;
  if (line.starts_with('#')) return found;
  // A table that was copied from a web page has tabs between its cells.
  if (contains(line, "\t") && std::ranges::any_of(split(line, '\t'), is_direction_cell))
    return {table_row(replaced(line, "\t", "|"))};
  // Spans of code alternate with the text around them.
  const std::string text = replaced(replaced(replaced(line, "```", "`"), "<code>", "`"), "</code>", "`");
  const WordList pieces = split(text, '`');
  for (size_t i = 0; i < pieces.size(); ++i) {
    const size_t before = found.size();
    add_commands(pieces[i], found);
    if (pieces.size() < 3) continue;
    if (std::none_of(found.begin() + static_cast<ptrdiff_t>(before), found.end(),
                     [](const BatchWords& some) { return std::ranges::any_of(some.words, is_case); })) {
      found.resize(before);
    }
    for (size_t j = before; j < found.size(); ++j) found[j].stands_alone = true;
  }
  return found;
}

}  // namespace convrig::formats::onednn

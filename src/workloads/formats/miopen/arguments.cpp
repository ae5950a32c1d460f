#include "workloads/formats/miopen/arguments.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "support/io/decoration.h"
#include "workloads/formats/miopen/layout_words.h"

namespace convrig::formats::miopen {
namespace {

// A flag is known by its one-character name, as in the driver.
constexpr std::pair<char, std::string_view> kFlags[] = {{'!', "in_d"},
                                                        {'H', "in_h"},
                                                        {'W', "in_w"},
                                                        {'@', "fil_d"},
                                                        {'y', "fil_h"},
                                                        {'x', "fil_w"},
                                                        {'$', "pad_d"},
                                                        {'p', "pad_h"},
                                                        {'q', "pad_w"},
                                                        {'#', "conv_stride_d"},
                                                        {'u', "conv_stride_h"},
                                                        {'v', "conv_stride_w"},
                                                        {'^', "dilation_d"},
                                                        {'l', "dilation_h"},
                                                        {'j', "dilation_w"},
                                                        {'%', "trans_output_pad_d"},
                                                        {'Y', "trans_output_pad_h"},
                                                        {'X', "trans_output_pad_w"},
                                                        {'n', "batchsize"},
                                                        {'c', "in_channels"},
                                                        {'k', "out_channels"},
                                                        {'g', "group_count"},
                                                        {'_', "spatial_dim"},
                                                        {'F', "forw"},
                                                        {'m', "mode"},
                                                        {'z', "pad_mode"},
                                                        {'I', "in_layout"},
                                                        {'f', "fil_layout"},
                                                        {'O', "out_layout"},
                                                        {'Z', "tensor_vect"},
                                                        {'L', "vector_length"},
                                                        {'U', "in_cast_type"},
                                                        {'R', "wei_cast_type"},
                                                        {'T', "out_cast_type"},
                                                        {'M', "math_type"},
                                                        {'b', "bias"},
                                                        {'i', "iter"},
                                                        {'V', "verify"},
                                                        {'t', "time"},
                                                        {'w', "wall"},
                                                        {'s', "search"},
                                                        {'S', "solution"},
                                                        {'G', "gpualloc"},
                                                        {'C', "verification_cache"},
                                                        {'P', "printconv"},
                                                        {'r', "pad_val"},
                                                        {'o', "dump_output"},
                                                        {'d', "in_data"},
                                                        {'e', "weights"},
                                                        {'a', "in_bias"},
                                                        {'D', "dout_data"},
                                                        {'N', "init_output_nan"},
                                                        {'&', "tuning_policy"},
                                                        {'~', "gpubuffer_check"},
                                                        {'Q', "use_hip_graph"},
                                                        {'J', "use_hip_graph"},
                                                        {'u', "conv_stride_0"},
                                                        {'v', "conv_stride_1"}};

// 0 for a word that is no flag.
char flag_of(std::string_view word) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, char> flags;
    for (const auto& [letter, long_name] : kFlags) {
      flags.emplace(long_name, letter);
      flags.emplace(std::string_view(&letter, 1), letter);
    }
    return flags;
  }();
  if (word.size() < 2 || word[0] != '-' || (word[1] == '-' && word.size() < 4)) return 0;
  // After a single dash the driver looks at one character only.
  const auto found = kByName.find(word[1] == '-' ? word.substr(2) : word.substr(1, 1));
  return found != kByName.end() ? found->second : '\0';
}

constexpr bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

// Of the white space at the text's start. A cell of a Markdown table can break a line only in HTML.
size_t gap_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] != '<' && text[0] != '&') return is_space(text[0]) ? 1 : 0;
  for (const std::string_view gap : {"<br>", "<br/>", "<br />", "&nbsp;"}) {
    if (text.starts_with(gap)) return gap.size();
  }
  return 0;
}

// The words that a shell would hand to the driver.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  std::optional<std::string_view> next() {
    std::string_view word = take_word();
    for (; expects_flag && is_redirection(word); word = take_word()) {
      const std::string_view target = word.ends_with('>') ? take_word() : word;
      if (target.find_first_of(";|\"'`)") != std::string_view::npos || target.ends_with('&')) text_ = {};
    }

    if (word.size() > 2 && is_quote(word[0]) && word.back() == word[0]) return word.substr(1, word.size() - 2);
    if (word.size() == 3 && word.starts_with("-\\") && flag_of(std::string{'-', word[2]}) != 0)
      return escaped_ = {'-', word[2]};
    if (word == "-&") return word;
    const auto end = static_cast<size_t>(std::find_if(word.begin(), word.end(), ends_command) - word.begin());
    if (end < word.size() || word.starts_with('#')) {
      text_ = {};
      word = word.substr(0, word.starts_with('#') ? 0 : end);
      position_ = word.data() + word.size();
      if (word.ends_with('\\')) word.remove_suffix(1);
    }
    return word.empty() ? std::nullopt : std::optional(word);
  }

  /// Where the latest word ends, as it stands in the text.
  const char* position() const { return position_; }

  bool expects_flag = true;

 private:
  std::string_view take_word() {
    while (const size_t gap = gap_length(text_)) text_.remove_prefix(gap);
    size_t length = 0;
    while (length < text_.size() && gap_length(text_.substr(length)) == 0) ++length;
    const std::string_view word = text_.substr(0, length);
    text_.remove_prefix(length);
    position_ = text_.data();
    return word;
  }

  static bool is_redirection(std::string_view word) {
    return word.starts_with('>') || word.starts_with("1>") || word.starts_with("2>") || word.starts_with("&>");
  }

  static bool ends_command(char c) {
    return is_quote(c) || c == ';' || c == '|' || c == '&' || c == '>' || c == '<' || c == ')' || c == '\x1B';
  }

  std::string_view text_;
  const char* position_ = nullptr;
  std::string escaped_;
};

// What ends a sentence, an item of a list or Markdown's emphasis is no part of a value.
std::string_view without_punctuation(std::string_view value) {
  const std::string_view marks = is_letter(value[0]) ? "*,:!?]}." : "*,:!?]}";
  const size_t last = value.find_last_not_of(marks);
  return last != std::string_view::npos ? value.substr(0, last + 1) : value;
}

// A word that can hold flags, stand for some, or be a misspelt one, is no remark.
bool may_hide_flags(std::string_view word) {
  const std::string_view name = word.substr(std::min(word.find_first_not_of('-'), word.size()));
  const bool is_option = word.starts_with('-') && !name.empty() && (is_letter(name[0]) || name[0] == '?');
  const bool is_typeset = starts_with_typeset_dash(word) && word.size() > 3 && !is_digit(word[3]);
  const bool is_variable = word.size() > 1 && (word[0] == '$' || (word[0] == '%' && word.back() == '%'));
  return is_option || is_typeset || is_variable || flag_of(word) != 0;
}

bool is_ellipsis(std::string_view word) {
  return word == "..." || word == "\u2026" || word == "[...]" || word == "(...";
}

bool is_remark(std::string_view first, Words& words) {
  if (is_ellipsis(first) || may_hide_flags(first)) return false;
  while (const auto word = words.next()) {
    if (may_hide_flags(*word)) return false;
  }
  return true;
}

[[noreturn]] void refuse_word(std::string_view word) {
  if (word == "-h" || word == "--help" || word == "-?") throw Refusal("{} only prints the driver's help", word);
  if (!word.starts_with('-')) throw Refusal("expected a flag, found {}", in_quotes(word));
  throw Refusal("MIOpenDriver has no flag {}{}", in_quotes(word),
                contains(word, "=") ? ": a space, not '=', must come before the value" : "");
}

bool is_sound_value(char flag, std::string_view value, bool may_go_on) {
  const auto is_among = [&](std::string_view choices) {
    return contains(choices, fmt::format(" {}{}", value, may_go_on ? "" : " "));
  };
  if (flag == 'I' || flag == 'f' || flag == 'O') return is_layout_word(value, may_go_on);
  if (flag == 'm' && is_among(" conv trans group dw ")) return true;
  if (flag == 'z') return is_among(" default same valid ");
  if (contains("URTSCdeaD", {&flag, 1}) && flag_of(value) == 0 && value != "-") return true;
  return (may_go_on && value == "-") || to_real(value).has_value();
}

bool starts_flag(std::string_view word) {
  return word == "-" || (word.starts_with("--") && std::ranges::any_of(kFlags, [&](const auto& row) {
                           return row.second.starts_with(word.substr(2));
                         }));
}

}  // namespace

bool is_driver_flag(std::string_view word) { return flag_of(word) != 0; }

Arguments::Arguments(std::string_view text, std::vector<std::string>& warnings) {
  Words words(text);
  words.next();
  while (const auto word = words.next()) {
    const char flag = flag_of(*word);
    if (flag == 0) {
      const std::string stray(*word);
      if (empty() || !is_remark(stray, words)) refuse_word(stray);
      return;
    }
    if (word->size() > 2 && (*word)[1] != '-') {
      warnings.push_back(fmt::format("MIOpenDriver reads {} as -{}, and so does convrig", in_quotes(*word), flag));
    }
    words.expects_flag = false;
    const auto value = words.next();
    words.expects_flag = true;
    if (!value || (value->starts_with('-') && flag_of(*value) != 0)) throw Refusal("{} has no value", label(flag));
    values_[static_cast<unsigned char>(flag)] = without_punctuation(*value);
  }
}

bool Arguments::empty() const {
  return std::all_of(values_.begin(), values_.end(), [](std::string_view value) { return value.empty(); });
}

int64_t Arguments::integer(char flag, int64_t otherwise) const {
  std::string_view text = word(flag);
  if (text.empty()) return otherwise;
  // The driver's atoi reads "1." and "1.0" as 1. What else it would cut short is a mistake.
  const size_t point = text.find('.');
  if (point != std::string_view::npos && text.find_first_not_of('0', point + 1) == std::string_view::npos) {
    text = text.substr(0, point);
  }
  const auto value = to_integer(text);
  return value ? *value : parse_integer(word(flag), label(flag));
}

std::string Arguments::label(char flag) {
  const auto* found = std::find_if(std::begin(kFlags), std::end(kFlags), [&](auto row) { return row.first == flag; });
  return fmt::format("-{} (--{})", flag, found->second);
}

Pairs pairs_in(std::string_view text) {
  Words words(text);
  words.next();
  const auto reached = [&] { return static_cast<size_t>(words.position() - text.data()); };
  Pairs pairs{.end = reached()};
  while (const auto word = words.next()) {
    const char flag = word->size() == 2 || word->starts_with("--") ? flag_of(*word) : '\0';
    if (flag == 0) {
      if (reached() == text.size() && starts_flag(*word)) {
        pairs.last_flag_start = std::exchange(pairs.end, text.size());
        return pairs;
      }
      pairs.has_remark = true;
      pairs.is_sound = is_remark(std::string(*word), words);
      return pairs;
    }
    pairs.repeats_flag = pairs.repeats_flag || pairs.flags[static_cast<size_t>(flag)];
    pairs.flags.set(static_cast<size_t>(flag));
    pairs.last_flag = flag;
    pairs.last_flag_start = std::exchange(pairs.end, reached());
    words.expects_flag = false;
    const auto value = words.next();
    words.expects_flag = true;
    if (!value) break;
    pairs.is_sound = is_sound_value(flag, without_punctuation(*value), reached() == text.size());
    if (!pairs.is_sound) break;
    pairs.end = reached();
  }
  return pairs;
}

}  // namespace convrig::formats::miopen

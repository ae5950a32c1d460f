#include "workloads/formats/miopen/command.h"

#include <algorithm>
#include <unordered_map>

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

// The flags of one axis field for D, H and W, and its default.
struct AxisFlags {
  int64_t Axis::*field;
  std::string_view flags;
  int64_t otherwise;
};
constexpr AxisFlags kAxisFlags[] = {
    {&Axis::input, "!HW", 32}, {&Axis::filter, "@yx", 3},   {&Axis::pad_begin, "$pq", 0}, {&Axis::pad_end, "$pq", 0},
    {&Axis::stride, "#uv", 1}, {&Axis::dilation, "^lj", 1}, {&Axis::output_pad, "%YX", 0}};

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
    if (word.size() == 3 && word.starts_with("-\\")) return escaped_ = {'-', word[2]};
    if (word == "-&") return word;
    const auto end = static_cast<size_t>(std::find_if(word.begin(), word.end(), ends_command) - word.begin());
    if (end < word.size() || word.starts_with('#')) {
      text_ = {};
      word = word.substr(0, word.starts_with('#') ? 0 : end);
      if (word.ends_with('\\')) word.remove_suffix(1);
    }
    return word.empty() ? std::nullopt : std::optional(word);
  }

  bool expects_flag = true;

 private:
  std::string_view take_word() {
    while (!text_.empty() && is_space(text_[0])) text_.remove_prefix(1);
    size_t length = 0;
    while (length < text_.size() && !is_space(text_[length])) ++length;
    const std::string_view word = text_.substr(0, length);
    text_.remove_prefix(length);
    return word;
  }

  static bool is_redirection(std::string_view word) {
    return word.starts_with('>') || word.starts_with("1>") || word.starts_with("2>") || word.starts_with("&>");
  }

  static bool ends_command(char c) {
    return is_quote(c) || c == ';' || c == '|' || c == '&' || c == '>' || c == '<' || c == ')' || c == '\x1B';
  }

  std::string_view text_;
  std::string escaped_;
};

// The last value given for each flag.
class Arguments {
 public:
  Arguments(Words& words, std::vector<std::string>& warnings) {
    while (const auto word = words.next()) {
      const char flag = flag_of(*word);
      if (flag == 0) refuse_word(*word);
      if (word->size() > 2 && (*word)[1] != '-') {
        warnings.push_back(fmt::format("MIOpenDriver reads {} as -{}, and so does convrig", in_quotes(*word), flag));
      }
      words.expects_flag = false;
      const auto value = words.next();
      words.expects_flag = true;
      if (!value || (value->starts_with('-') && flag_of(*value) != 0)) throw Refusal("{} has no value", label(flag));
      values_[static_cast<unsigned char>(flag)] = *value;
    }
  }

  bool empty() const {
    return std::all_of(values_.begin(), values_.end(), [](std::string_view value) { return value.empty(); });
  }
  std::string_view word(char flag) const { return values_[static_cast<unsigned char>(flag)]; }

  int64_t integer(char flag, int64_t otherwise) const {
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

  static std::string label(char flag) {
    const auto* found = std::find_if(std::begin(kFlags), std::end(kFlags), [&](auto row) { return row.first == flag; });
    return fmt::format("-{} (--{})", flag, found->second);
  }

 private:
  [[noreturn]] static void refuse_word(std::string_view word) {
    if (word == "-h" || word == "--help" || word == "-?") throw Refusal("{} only prints the driver's help", word);
    if (!word.starts_with('-')) throw Refusal("expected a flag, found {}", in_quotes(word));
    throw Refusal("MIOpenDriver has no flag {}{}", in_quotes(word),
                  contains(word, "=") ? ": a space, not '=', must come before the value" : "");
  }

  std::array<std::string_view, 128> values_{};
};

Layout layout_of(const Arguments& arguments, char flag, int rank) {
  const std::string_view word = arguments.word(flag);
  if (word.empty() || equal_ignoring_case(word, rank == 2 ? "NCHW" : "NCDHW")) return Layout::nchw;
  if (equal_ignoring_case(word, rank == 2 ? "NHWC" : "NDHWC")) return Layout::nhwc;
  if (equal_ignoring_case(word, "CHWN")) throw Refusal("a problem record cannot state the layout CHWN");
  throw Refusal("{} is {}; a {}D convolution takes {}", Arguments::label(flag), in_quotes(word), rank,
                rank == 2 ? "NCHW or NHWC" : "NCDHW or NDHWC");
}

bool is_transposed(std::string_view mode) {
  if (mode.empty() || mode == "conv" || mode == "group" || mode == "dw") return false;
  if (mode == "trans") return true;
  throw Refusal("-m (--mode) is {}; expected conv or trans", in_quotes(mode));
}

void apply_pad_mode(std::string_view mode, std::vector<Axis>& axes) {
  const auto all_one = [&](int64_t Axis::*field) {
    return std::all_of(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.*field == 1; });
  };
  if ((mode != "same" && mode != "valid") || !(all_one(&Axis::dilation) || all_one(&Axis::filter))) return;
  for (Axis& axis : axes) {
    if (axis.stride < 1 || axis.input < 1 || axis.filter < 1) continue;  // validate() names these.
    const int64_t rest = axis.input % axis.stride;
    const int64_t total = std::max<int64_t>(axis.filter - (rest == 0 ? axis.stride : rest), 0);
    axis.pad_begin = axis.pad_end = mode == "same" ? total / 2 : 0;
  }
}

void read_geometry(const Arguments& arguments, Problem& layer) {
  const int64_t rank = arguments.integer('_', 2);
  if (rank != 2 && rank != 3) throw Refusal("--spatial_dim is {}; the driver takes 2 or 3", rank);
  layer.transposed = is_transposed(arguments.word('m'));
  layer.axes.resize(static_cast<size_t>(rank));
  for (const auto& [field, flags, otherwise] : kAxisFlags) {
    if (field == &Axis::output_pad && !layer.transposed) continue;
    for (size_t i = 0; i < layer.axes.size(); ++i) {
      layer.axes[i].*field = arguments.integer(flags[flags.size() - layer.axes.size() + i], otherwise);
    }
  }
  if (!layer.transposed) apply_pad_mode(arguments.word('z'), layer.axes);
}

void read_channels(const Arguments& arguments, Author author, Command& command) {
  Problem& layer = command.layer;
  layer.c = arguments.integer('c', 3);
  layer.k = arguments.integer('k', 32);
  layer.groups = std::max<int64_t>(arguments.integer('g', 1), 1);
  if (!layer.transposed || author == Author::person) return;
  if (layer.k == layer.c) {
    command.warnings.emplace_back(
        "a logged transposed layer has -k equal to -c; up to ROCm 5.7 MIOpen printed that whatever k was");
  }
  // The log prints the weight's second dimension, which is per group.
  if (__builtin_mul_overflow(layer.k, layer.groups, &layer.k)) throw Refusal("-k times -g overflows 64 bits");
}

void check_storage(const Arguments& arguments, Command& command) {
  if (arguments.integer('Z', 0) != 0 || arguments.integer('L', 1) != 1) {
    throw Refusal("a problem record cannot state the channel-blocked layout that -Z and -L ask for");
  }
  for (const char flag : {'U', 'R', 'T'}) {
    if (!arguments.word(flag).empty() && arguments.word(flag) != "-1") {
      command.warnings.emplace_back("cast types are not kept: the record has the type in which tensors are stored");
    }
  }
}

std::vector<Direction> directions_of(const Arguments& arguments) {
  if (arguments.word('F').empty()) return {};
  const int64_t bits = arguments.integer('F', 0);
  if (bits < 0 || bits > 7) throw Refusal("-F (--forw) is {}; expected 0 for all, or a sum of 1, 2 and 4", bits);
  std::vector<Direction> directions;
  for (const Direction dir : kDirections) {
    if (bits == 0 || (bits >> static_cast<int>(dir) & 1) != 0) directions.push_back(dir);
  }
  return directions;
}

}  // namespace

std::optional<Dtype> dtype_of_base(std::string_view word) {
  for (const auto& [base, dtype] : kBases) {
    if (word == base) return dtype;
  }
  return std::nullopt;
}

bool is_driver_flag(std::string_view word) { return flag_of(word) != 0; }

Command parse_command(std::string_view text, Author author) {
  Words words(text);
  const std::string_view base = words.next().value_or("");
  const auto dtype = dtype_of_base(base);
  if (!dtype) throw Refusal("{} is no convolution that MIOpenDriver knows", in_quotes(base));

  Command command;
  const Arguments arguments(words, command.warnings);
  if (arguments.empty())
    command.warnings.emplace_back("the command has no flags, so every size is the driver's default");
  Problem& layer = command.layer;
  layer.dtype = *dtype == Dtype::f32 && arguments.integer('M', -1) == 0 ? Dtype::tf32 : *dtype;
  layer.n = arguments.integer('n', 100);
  read_geometry(arguments, layer);
  read_channels(arguments, author, command);
  layer.layout = layout_of(arguments, 'I', layer.rank());
  layer.filter_layout = layout_of(arguments, 'f', layer.rank());
  layer.out_layout = layout_of(arguments, 'O', layer.rank());
  check_storage(arguments, command);
  command.epilogue.bias = to_integer(arguments.word('b')).value_or(0) != 0;
  command.directions = directions_of(arguments);
  validate(layer);
  for (const Axis& axis : layer.axes) {
    if (axis.output_pad >= axis.stride) {
      throw Refusal("the output padding ({}) must be less than the stride ({})", axis.output_pad, axis.stride);
    }
  }
  return command;
}

}  // namespace convrig::formats::miopen

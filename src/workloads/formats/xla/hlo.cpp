#include "workloads/formats/xla/hlo.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "support/io/passages.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/stated_sizes.h"
#include "workloads/formats/xla/operation.h"

namespace convrig::formats::xla {
namespace {

constexpr std::string_view kPlainMark = "convolution(";
constexpr std::string_view kCallMark = "custom-call(";
constexpr std::string_view kTargetPrefix = "__cudnn$conv";
constexpr size_t kMostNames = 1'000'000;
constexpr size_t kLongestDefinition = 256;
constexpr size_t kNotFound = std::string_view::npos;

// All text here is without white space.

constexpr bool is_in_hlo_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-'; }

// The type before a shape's bracket. Prose may touch it.
std::string_view type_ending(std::string_view text) {
  for (const std::string_view type : {"bf16", "f8e4m3fn", "f8e5m2", "f16", "f32", "f64", "s8", "u8"}) {
    if (text.ends_with(type)) return type;
  }
  return text;
}

// Takes "f32[8,15,15,64]{3,2,1,0}" from the start of the text.
Shape take_shape(std::string_view& text) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  if (open == kNotFound || close == kNotFound || close < open) throw Refusal("expected a shape at {}", in_quotes(text));
  const std::string_view sizes = text.substr(open + 1, close - open - 1);
  if (contains(sizes, "<=") || contains(sizes, "?")) throw Refusal("the shape {} is dynamic", in_quotes(sizes));
  Shape shape{std::string(type_ending(text.substr(0, open))), integers_between(sizes, ',', "a size")};
  shape.innermost = shape.sizes.size() - 1;
  text.remove_prefix(close + 1);
  if (!text.starts_with('{')) return shape;
  const size_t length = bracketed_length(text);
  if (length == 0) throw Refusal("the layout {} is cut off", in_quotes(text));
  const std::string_view first = text.substr(1, text.find_first_of(",:}") - 1);
  if (!first.empty()) shape.innermost = static_cast<size_t>(parse_integer(first, "a layout"));
  text.remove_prefix(length);
  return shape;
}

// The shape that ends the text, or the first of the tuple that does.
Shape result_ending(std::string_view text) {
  size_t bracket = text.rfind('[');
  if (text.ends_with(')')) {
    int64_t depth = 0;
    size_t open = text.size();
    do {
      --open;
      depth += text[open] == ')' ? 1 : text[open] == '(' ? -1 : 0;
    } while (depth > 0 && open > 0);
    bracket = depth == 0 ? text.find('[', open) : kNotFound;
  } else if (!text.ends_with('}') && !text.ends_with(']')) {
    bracket = kNotFound;
  }
  if (bracket == kNotFound) throw Refusal("no shape of its result stands before it");
  while (bracket > 0 && (is_letter(text[bracket - 1]) || is_digit(text[bracket - 1]))) --bracket;
  text.remove_prefix(bracket);
  return take_shape(text);
}

// The ",key=value" after a call's operands. Strings and braces hide whatever they hold.
class Attributes {
 public:
  explicit Attributes(std::string_view text) {
    while (text.starts_with(',')) {
      const size_t equals = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", 1);
      if (equals == kNotFound || text[equals] != '=') break;
      const std::string_view key = text.substr(1, equals - 1);
      text.remove_prefix(equals + 1);
      const size_t length = text.starts_with('{')   ? bracketed_length(text)
                            : text.starts_with('"') ? string_length(text)
                                                    : text.find(',');
      values_.emplace(key, text.substr(0, length == 0 ? kNotFound : length));
      text.remove_prefix(length == 0 ? text.size() : std::min(length, text.size()));
    }
    reach_the_end_ = text.empty();
  }

  bool reach_the_end() const { return reach_the_end_; }

  std::string_view operator[](std::string_view key) const {
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : std::string_view();
  }

  // Prose may touch the last one.
  int64_t count(std::string_view key) const {
    const std::string_view value = (*this)[key];
    return values_.contains(key) ? parse_integer(value.substr(0, value.find_first_not_of("0123456789")), key) : 1;
  }

 private:
  static size_t string_length(std::string_view text) {
    for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
      if (text[i] == '"') return i + 1;
    }
    return 0;
  }

  std::map<std::string_view, std::string_view> values_;
  bool reach_the_end_ = false;
};

// "{size=3x3stride=2x2pad=0_1x0_1}".
Window window_of(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) throw Refusal("its window is missing or cut off");
  const auto field = [&](std::string_view key) {
    const std::string_view rest = text_after(text, fmt::format("{}=", key)).value_or("");
    return rest.substr(0, rest.find_first_not_of("0123456789x_-"));
  };
  const auto numbers = [&](std::string_view key) { return integers_between(field(key), 'x', key); };
  Window window{numbers("size"), numbers("stride"), {}, {}, numbers("lhs_dilate"), numbers("rhs_dilate")};
  const Numbers pads = integers_between(replaced(field("pad"), "_", "x"), 'x', "pad");
  for (size_t i = 0; i < pads.size(); ++i) (i % 2 == 0 ? window.low : window.high).push_back(pads[i]);
  return window;
}

// "b01f_01io->b01f".
std::array<std::string, 3> labels_of(std::string_view text) {
  const size_t length = text.find('_');
  const size_t last = length == kNotFound ? kNotFound : text.find_first_not_of("->&gt;", 2 * length + 1);
  if (last == kNotFound) throw Refusal("its dim_labels are missing or cut off");
  return {std::string(text.substr(0, length)), std::string(text.substr(length + 1, length)),
          std::string(text.substr(last, length))};
}

// A value in a backend_config, which is JSON, or JSON within a string.
std::string_view setting(std::string_view config, std::string_view key) {
  std::string_view rest = text_after(config, key).value_or("");
  rest.remove_prefix(std::min(rest.find_first_not_of("\\\":"), rest.size()));
  return rest.substr(0, rest.find_first_of("\\\",}"));
}

// Returns what no record can state, if anything.
std::string read_fusion(std::string_view config, bool has_side_input, Epilogue& epilogue) {
  epilogue.bias = true;
  const double scale = to_real(setting(config, "side_input_scale")).value_or(1);
  epilogue.residual = has_side_input && scale != 0;
  const std::string_view mode = setting(config, "activation_mode");
  if (mode == "kRelu" || mode == "2") {
    epilogue.activation = Activation::relu;
  } else if (mode == "kRelu6" || mode == "3") {
    epilogue.activation = Activation::relu6;
  } else if (const auto slope = to_real(setting(config, "leakyrelu_alpha")); mode == "kLeakyRelu" && slope) {
    epilogue.activation = Activation::leaky_relu;
    epilogue.slope = to_real(fmt::format("{}", static_cast<float>(std::clamp(*slope, -1e30, 1e30)))).value_or(0);
  } else if (mode != "kNone" && mode != "0") {
    return mode.empty() ? "its activation, which is not stated" : "its activation " + in_quotes(mode);
  }
  return epilogue.residual && scale != 1 ? "the scale of its residual" : "";
}

// The name that a line defines, as "ROOT %conv.6 = " does; else empty.
std::string_view defined_name(std::string_view line) {
  line = trim(line);
  if (line.starts_with("ROOT ")) line = trim(line.substr(5));
  if (line.starts_with('%')) line.remove_prefix(1);
  const std::string_view name(line.begin(), std::find_if_not(line.begin(), line.end(), is_in_hlo_name));
  return line.substr(name.size()).starts_with(" =") ? name : std::string_view();
}

class HloReader {
 public:
  HloReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void read() {
    while (const auto line = input_.next_line()) {
      const std::string_view name = defined_name(*line);
      const std::string_view text = trim(*line);
      const bool starts_module = text.starts_with("HloModule ");
      if (!name.empty() || starts_module || text.starts_with("ENTRY ")) end_instruction();
      if (starts_module) definitions_.clear();
      if (starts_module) is_compiled_ = contains(text, "is_scheduled=true");
      in_module_ = in_module_ || starts_module || text.starts_with("ENTRY ");
      if (!name.empty()) name_ = name;
      if (!name_.empty() && definition_.size() < kLongestDefinition)
        definition_ += without_spaces(text.substr(name.empty() ? 0 : text.find('=') + 1, kLongestDefinition));
      ++lines_in_instruction_;
      passages_.add(*line, input_.line_number());
    }
    end_instruction();
    reading_.explain_emptiness(std::string(kXlaAdvice));
  }

 private:
  struct Definition {
    std::string shape;  // Parsed only where a convolution uses it.
    bool is_reverse = false;
  };

  void end_instruction() {
    passages_.end();
    const size_t bracket = definition_.find(']');
    const size_t layout =
        bracket == kNotFound ? 0 : bracketed_length(std::string_view(definition_).substr(bracket + 1));
    const std::string_view shape =
        std::string_view(definition_).substr(0, bracket == kNotFound ? 0 : bracket + 1 + layout);
    const std::string_view opcode = std::string_view(definition_).substr(shape.size());
    if (!opcode.empty() && is_letter(opcode[0]) && std::ranges::count(shape, ',') > 1 && shape[0] != '(') {
      definitions_[name_] = {std::string(shape), opcode.starts_with("reverse(")};
    } else {
      definitions_.erase(name_);
    }
    if (definitions_.size() > kMostNames)
      input_.give_up(fmt::format("it has more names than the limit of {}", kMostNames));
    lines_in_instruction_ = 0;
    name_.clear();
    definition_.clear();
  }

  Shape operand_shape(std::string_view operand, bool* is_reverse = nullptr) const {
    if (operand.starts_with("/*")) operand = text_after(operand, "*/").value_or("");
    std::optional<Shape> shape;
    if (contains(operand, "[")) shape = take_shape(operand);
    if (operand.starts_with('%')) operand.remove_prefix(1);
    const auto defined = definitions_.find(std::string(operand));
    if (is_reverse != nullptr) *is_reverse = defined != definitions_.end() && defined->second.is_reverse;
    if (shape) return *shape;
    if (defined == definitions_.end()) {
      throw Refusal("no line above gives the shape of {}; an 'Original error' line may have it; {}", in_quotes(operand),
                    kXlaAdvice);
    }
    std::string_view text = defined->second.shape;
    return take_shape(text);
  }

  void take(const Passages::Passage& passage) {
    const bool is_call = passage.text.starts_with(kCallMark);
    const std::string_view rest = passage.text.substr((is_call ? kCallMark : kPlainMark).size() - 1);
    const size_t length = bracketed_length(rest);
    const Attributes attributes(rest.substr(length));
    const bool follows_shape =
        !passage.before.empty() && contains("}])", passage.before.substr(passage.before.size() - 1));
    const bool has_window = !attributes["dim_labels"].empty() || !attributes["window"].empty();
    const bool is_convolution = has_window || (is_call ? contains(attributes["custom_call_target"], kTargetPrefix)
                                                       : follows_shape && !name_.empty());
    if (!is_convolution || !reading_.next_item()) return;
    const std::string place = input_.place(passage.line);
    try {
      if (!passage.is_whole && (length == 0 || (attributes.reach_the_end() && lines_in_instruction_ == 1)))
        throw Refusal("the instruction is longer than the limit of {} MiB", Passages::kMaxBytes >> 20);
      const std::vector<std::string_view> operands = split_arguments(rest.substr(1, std::max<size_t>(length, 2) - 2));
      if (operands.size() < 2) throw Refusal("its operands are missing or cut off");
      Operation operation{.labels = labels_of(attributes["dim_labels"]),
                          .feature_groups = attributes.count("feature_group_count"),
                          .batch_groups = attributes.count("batch_group_count")};
      if (operation.labels[0].size() > 2) operation.window = window_of(attributes["window"]);
      operation.shapes = {operand_shape(operands[0]), operand_shape(operands[1], &operation.has_reversed_filter),
                          result_ending(passage.before)};
      Entry entry{.problem = is_call ? library_problem(operation, attributes, operands.size(), place)
                                     : gradients_.problem_of(operation),
                  .origin = place};
      add(std::move(entry), is_call);
    } catch (const Refusal& refusal) {
      reading_.refuse(input_, passage.line, refusal.what());
    }
  }

  Problem library_problem(Operation& operation, const Attributes& attributes, size_t operands,
                          const std::string& place) {
    const std::string_view target = attributes["custom_call_target"];
    const std::string_view kind = text_after(target, kTargetPrefix).value_or("");
    auto& [x, w, y] = operation.shapes;
    if (kind.starts_with("BackwardInput")) {
      std::swap(x, y);
      return problem_of_call(operation, Direction::bwd_data);
    }
    if (kind.starts_with("BackwardFilter")) {
      std::swap(w, y);
      return problem_of_call(operation, Direction::bwd_weight);
    }
    const bool is_fused = kind.starts_with("BiasActivationForward");
    if (!is_fused && !kind.starts_with("Forward")) {
      throw target.empty() ? Refusal("its custom_call_target is missing or cut off")
                           : Refusal("convrig does not read the custom call {}", in_quotes(target));
    }
    Problem problem = problem_of_call(operation, Direction::fwd);
    const std::string unread = is_fused ? read_fusion(attributes["backend_config"], operands > 3, problem.epilogue)
                               : kind.starts_with("ForwardGraph") ? "the rest of its graph"
                                                                  : "";
    if (!unread.empty()) reading_.cannot_state(place, unread);
    return problem;
  }

  void add(Entry entry, bool is_call) {
    if (is_compiled_ && !is_call) {
      reading_.messages().warn(
          input_.name() +
          " is a compiled module, whose gradients may look like forward layers, and whose 1x1 "
          "layers may be matrix products; the one before optimizations has the model's own layers");
    }
    if (in_module_) return reading_.add(std::move(entry));
    if (is_call || name_.empty()) return reported_.add(std::move(entry));
    // In an excerpt, only the same instruction again is a repeat.
    if (instructions_.insert(name_ + describe(entry.problem)).second) reading_.add(std::move(entry));
  }

  Input& input_;
  ReadContext& reading_;
  Passages passages_{{kPlainMark, kCallMark}, [this](const Passages::Passage& passage) { take(passage); }};
  std::unordered_map<std::string, Definition> definitions_;
  std::string name_;
  std::string definition_;
  int64_t lines_in_instruction_ = 0;  // Later ones may be any other output.
  Gradients gradients_;
  DistinctProblems reported_{reading_};
  std::set<std::string> instructions_;
  bool in_module_ = false;
  bool is_compiled_ = false;
};

}  // namespace

bool recognises_hlo(std::string_view text) {
  if (contains(text, "HloModule ")) return true;
  if (!contains(text, "dim_labels") && !contains(text, "window=")) return false;
  const std::string dense = without_spaces(text);
  return contains(dense, ",dim_labels=") && (contains(dense, kPlainMark) || contains(dense, kCallMark));
}

void read_hlo(Input& input, ReadContext& reading) { HloReader(input, reading).read(); }

}  // namespace convrig::formats::xla

#include "workloads/formats/xla/stablehlo.h"

#include <algorithm>
#include <map>

#include "support/io/passages.h"
#include "workloads/formats/stated_sizes.h"
#include "workloads/formats/xla/operation.h"

namespace convrig::formats::xla {
namespace {

constexpr std::string_view kConvolutionMark = "hlo.convolution";
constexpr std::string_view kDynamicMark = "hlo.dynamic_conv";
constexpr std::string_view kReverseMark = "hlo.reverse";
constexpr std::string_view kFunctionMark = "func.func";
constexpr size_t kMostReversed = 1'000'000;

// All text here is without white space.

std::string_view required_after(std::string_view text, std::string_view mark, std::string_view what) {
  if (const auto rest = text_after(text, mark)) return *rest;
  throw Refusal("its {} are missing or cut off", what);
}

// Takes the next "tensor<2x28x20x12xf32>".
Shape take_tensor(std::string_view& text) {
  text = required_after(text, "tensor<", "types");
  const size_t end = text.find_first_of(">,)-<");
  if (end == std::string_view::npos) throw Refusal("its types are missing or cut off");
  const std::string_view inside = text.substr(0, end);
  if (contains(inside, "?") || contains(inside, "*")) throw Refusal("the shape {} is dynamic", in_quotes(inside));
  const size_t type = std::min(inside.find_first_not_of("0123456789x"), inside.size());
  Shape shape{std::string(inside.substr(type)), integers_between(inside.substr(0, type), 'x', "a size")};
  shape.innermost = shape.sizes.size() - 1;
  return shape;
}

// "[b,0,1,f]x[0,1,i,o]->[b,0,1,f]".
std::array<std::string, 3> take_labels(std::string_view text) {
  text = required_after(text, contains(text, "dim_numbers=") ? "dim_numbers=" : "hlo.conv<", "dimension numbers");
  if (!text.starts_with('['))
    throw Refusal("convrig reads dimension numbers only in the form [b, 0, 1, f]x[...]->[...]");
  std::array<std::string, 3> labels;
  for (std::string& some : labels) {
    text = required_after(text, "[", "dimension numbers");
    some = replaced(text.substr(0, text.find(']')), ",", "");
  }
  return labels;
}

// The value of the first of these keys: "[2,2]", "[[0,1],[0,1]]", "array<i64:2,2>", or "dense<2>" for `count` alike.
Numbers listed_numbers(std::string_view text, std::initializer_list<std::string_view> keys, size_t count) {
  for (const std::string_view key : keys) {
    const auto value = text_after(text, fmt::format("{}=", key));
    if (!value) continue;
    const size_t start = value->starts_with("array<i64:") ? 10 : value->starts_with("dense<") ? 6 : 0;
    const std::string_view rest = value->substr(start);
    const size_t length = rest.starts_with('[') ? bracketed_length(rest) : rest.find_first_not_of("0123456789,-");
    if (length == 0) throw Refusal("its {} is not a list of numbers", key);
    std::string list(rest.substr(0, length));
    std::erase_if(list, [](char c) { return c == '[' || c == ']'; });
    const Numbers values = integers_between(list, ',', key);
    return value->starts_with("dense<") && !rest.starts_with('[') && values.size() == 1 ? Numbers(count, values[0])
                                                                                        : values;
  }
  return {};
}

int64_t group_count(std::string_view text, std::string_view key) {
  const auto value = text_after(text, fmt::format("{}=", key));
  return value ? parse_integer(value->substr(0, value->find_first_not_of("0123456789-")), key) : 1;
}

Operation operation_of(std::string_view text) {
  const size_t types = text.find(":(tensor<");
  if (types == std::string_view::npos) throw Refusal("its types are missing or cut off");
  const std::string_view attributes = text.substr(0, types);
  Operation operation{.labels = take_labels(attributes),
                      .feature_groups = group_count(attributes, "feature_group_count"),
                      .batch_groups = group_count(attributes, "batch_group_count")};
  text.remove_prefix(types);
  for (Shape& shape : operation.shapes) shape = take_tensor(text);
  const size_t rank = std::max<size_t>(operation.shapes[0].sizes.size(), 2) - 2;
  Window& window = operation.window;
  window.stride = listed_numbers(attributes, {"stride", "window_strides"}, rank);
  window.lhs_dilate = listed_numbers(attributes, {"lhs_dilate", "lhs_dilation"}, rank);
  window.rhs_dilate = listed_numbers(attributes, {"rhs_dilate", "rhs_dilation"}, rank);
  const Numbers pads = listed_numbers(attributes, {"pad", "padding"}, 2 * rank);
  for (size_t i = 0; i < pads.size(); ++i) (i % 2 == 0 ? window.low : window.high).push_back(pads[i]);
  return operation;
}

// The "%12" of a text that ends in "%12=stable" or "%12="m".
std::string_view result_name(std::string_view before) {
  const size_t equals = before.rfind('=');
  const size_t start = before.substr(0, equals).rfind('%');
  if (equals == std::string_view::npos || start == std::string_view::npos) return {};
  return before.substr(start, equals - start);
}

// Where the operands start, if the mark is an operation's name and not a message's mention of one.
std::optional<std::string_view> operands_after(std::string_view text, std::string_view mark) {
  text.remove_prefix(mark.size());
  if (text.starts_with('"')) text.remove_prefix(1);
  return text.starts_with("(%") ? std::optional(text.substr(1, text.find(')') - 1)) : std::nullopt;
}

class MlirReader {
 public:
  MlirReader(Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  void take(const Passages::Passage& passage) {
    if (passage.text.starts_with(kFunctionMark)) {
      in_function_ = true;
      return reversed_.clear();
    }
    if (passage.text.starts_with(kReverseMark)) {
      reversed_.emplace(result_name(passage.before));
      if (reversed_.size() > kMostReversed)
        input_.give_up(fmt::format("it reverses more tensors than the limit of {}", kMostReversed));
      return;
    }
    const bool is_dynamic = passage.text.starts_with(kDynamicMark);
    const auto operands = operands_after(passage.text, is_dynamic ? kDynamicMark : kConvolutionMark);
    if (!operands || !reading_.next_item()) return;
    try {
      if (is_dynamic) throw Refusal("a dynamic_conv's padding is known only when it runs");
      // What follows may be another operation, whose types are not this one's.
      const std::string_view rest = passage.text.substr(static_cast<size_t>(operands->end() - passage.text.begin()));
      Operation operation = operation_of(rest.substr(0, rest.find('%')));
      operation.has_reversed_filter = reversed_.contains(operands->substr(operands->find(',') + 1));
      Entry entry{.problem = gradients_.problem_of(operation), .origin = input_.place(passage.line)};
      in_function_ ? reading_.add(std::move(entry)) : add_from_excerpt(std::move(entry), passage);
    } catch (const Refusal& refusal) {
      reading_.refuse(input_, passage.line, refusal.what());
    }
  }

 private:
  // An error quotes its operation again, perhaps under another name.
  void add_from_excerpt(Entry entry, const Passages::Passage& passage) {
    const bool is_quoted = passage.before.substr(0, passage.before.rfind('%')).ends_with("operation:");
    auto& names = names_[describe(entry.problem)];
    if (is_quoted && !names.empty()) return;
    if (names.emplace(result_name(passage.before)).second) reading_.add(std::move(entry));
  }

  Input& input_;
  ReadContext& reading_;
  Gradients gradients_;
  std::set<std::string, std::less<>> reversed_;
  std::map<std::string, std::set<std::string>> names_;  // By problem.
  bool in_function_ = false;
};

}  // namespace

bool recognises_stablehlo(std::string_view text) {
  if (!contains(text, "tensor<")) return false;
  const std::string dense = without_spaces(text);
  return contains(dense, "hlo.convolution(%") || contains(dense, "hlo.convolution\"(%") ||
         (contains(dense, kFunctionMark) && (contains(dense, "stablehlo.") || contains(dense, "mhlo.")));
}

void read_stablehlo(Input& input, ReadContext& reading) {
  MlirReader reader(input, reading);
  Passages passages({kConvolutionMark, kDynamicMark, kReverseMark, kFunctionMark},
                    [&](const Passages::Passage& passage) { reader.take(passage); });
  while (const auto line = input.next_line()) passages.add(*line, input.line_number());
  passages.end();
}

}  // namespace convrig::formats::xla

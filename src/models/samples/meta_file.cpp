#include "models/samples/meta_file.h"

#include <algorithm>
#include <cmath>

namespace convrig::models {
namespace {

struct MetaLiteral {
  enum class Kind { none, number, text, list } kind = Kind::none;
  MetaNumber number;
  std::string text;
  /// A list's numbers, nested ones included. Nothing stands for None.
  std::vector<std::optional<MetaNumber>> items;
};

ScalarType element_named(std::string_view text) {
  constexpr std::pair<std::string_view, ScalarType> kAliases[] = {
      {"float", ScalarType::f32}, {"double", ScalarType::f64}, {"half", ScalarType::f16},
      {"long", ScalarType::i64},  {"int", ScalarType::i32},    {"short", ScalarType::i16}};
  const std::string_view word = text.substr(text.rfind('.') + 1);
  for (const auto& [alias, element] : kAliases) {
    if (word == alias) return element;
  }
  const auto element = find_named<ScalarType>(word);
  if (!element || *element > ScalarType::f64) throw Refusal("inputs of dtype {} cannot be generated", in_quotes(text));
  return *element;
}

void set_attribute(TensorMeta& meta, std::string_view key, MetaLiteral value) {
  using Kind = MetaLiteral::Kind;
  const auto expect = [&](Kind kind, std::string_view what) {
    if (value.kind != kind) throw Refusal("{} must be {}", key, what);
  };
  if (key == "name" || key == "dtype") {
    expect(Kind::text, "a string");
    if (key == "name") meta.name = value.text;
    if (key == "dtype") meta.element = element_named(value.text);
  } else if (key == "shape") {
    expect(Kind::list, "a list of integers");
    meta.shape.clear();
    for (const auto& size : value.items) {
      if (size && !size->integer) throw Refusal("shape must be a list of integers");
      meta.shape.push_back(size ? *size->integer : 1);
    }
    element_count(meta.shape);
  } else if (key == "data") {
    meta.data.reset();
    if (value.kind == Kind::none) return;
    if (value.kind == Kind::number) value = {.kind = Kind::list, .items = {value.number}};
    expect(Kind::list, "a list of numbers, or None");
    meta.data.emplace();
    for (const auto& item : value.items) {
      if (!item) throw Refusal("data holds None");
      meta.data->push_back(*item);
    }
  } else if (key == "mean" || key == "std" || key == "min_val" || key == "max_val") {
    if (value.kind != Kind::none) expect(Kind::number, "a number, or None");
    MetaSetting& setting = key == "mean"      ? meta.mean
                           : key == "std"     ? meta.std
                           : key == "min_val" ? meta.min_val
                                              : meta.max_val;
    setting = {true, value.kind == Kind::number ? std::optional(value.number) : std::nullopt};
  }
}

// The part of Python in which these files are written: classes whose attributes are literals.
class MetaParser {
 public:
  MetaParser(std::string_view text, const std::string& file) : rest_(text), file_(file) {}

  std::vector<TensorMeta> parse() {
    std::vector<TensorMeta> metas;
    try {
      while (skip_blanks(), !rest_.empty()) statement(metas);
    } catch (const Refusal& refusal) {
      throw Refusal("{}:{}: {}", file_, line_, refusal.what());
    }
    return metas;
  }

 private:
  static constexpr int kDeepest = 32;

  void statement(std::vector<TensorMeta>& metas) {
    const bool indented = !at_line_start_;
    if (at_string()) {
      string();
      return;
    }
    const std::string_view first = word();
    if (!indented && (first == "import" || first == "from")) {
      skip_line();
    } else if (!indented && first == "class") {
      metas.push_back({.place = fmt::format("{}:{}", file_, line_)});
      metas.back().class_name = word();
      if (take('(') && !take(')') && !(word() == "object" && take(')'))) throw Refusal("a class here can have no base");
      expect(':');
    } else if (!indented || metas.empty()) {
      throw Refusal("expected a class for each tensor, but found {}", in_quotes(first));
    } else if (first != "pass") {
      expect('=');
      set_attribute(metas.back(), first, literal(0));
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
      if (!rest_.empty() && !contains("#\r\n", rest_.substr(0, 1))) refuse_code();
    }
  }

  MetaLiteral literal(int depth) {
    using Kind = MetaLiteral::Kind;
    if (depth > kDeepest) throw Refusal("brackets are nested too deeply");
    if (take('[')) return list(']', depth);
    if (take('(')) return list(')', depth);
    if (const bool negative = take('-'); negative || take('+')) {
      if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number(negative);
      MetaLiteral value = literal(depth + 1);
      if (value.kind != Kind::number) refuse_code();
      return {.kind = Kind::number, .number = {negative ? -value.number.real : value.number.real}};
    }
    if (at_string()) {
      MetaLiteral value{.kind = Kind::text, .text = string()};
      while (depth > 0 && (skip_blanks(), at_string())) value.text += string();
      return value;
    }
    if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number(false);
    const std::string_view start = rest_;
    const std::string_view name = word();
    if (name == "None") return {};
    if (name == "True") return {.kind = Kind::number, .number = {1, 1}};
    if (name == "False") return {.kind = Kind::number, .number = {0, 0}};
    if (name == "float" && take('(')) {
      const MetaLiteral argument = list(')', depth);
      if (argument.kind == Kind::number) return {.kind = Kind::number, .number = {argument.number.real}};
      if (argument.kind == Kind::text) return {.kind = Kind::number, .number = {python_float(argument.text)}};
    }
    rest_ = start;
    refuse_code();
  }

  // After the opening bracket. Parentheses around one value are that value.
  MetaLiteral list(char closing, int depth) {
    MetaLiteral all{.kind = MetaLiteral::Kind::list};
    for (bool first = true; !take(closing); first = false) {
      MetaLiteral item = literal(depth + 1);
      const bool more = take(',');
      if (!more) expect(closing);
      if (!more && first && closing == ')') return item;
      if (item.kind == MetaLiteral::Kind::text) throw Refusal("a list here can hold only numbers");
      if (item.kind == MetaLiteral::Kind::none) all.items.emplace_back();
      if (item.kind == MetaLiteral::Kind::number) all.items.emplace_back(item.number);
      all.items.insert(all.items.end(), item.items.begin(), item.items.end());
      if (!more) break;
    }
    return all;
  }

  MetaLiteral number(bool negative) {
    std::string digits = negative ? "-" : "";
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_[0];
      const bool signs_exponent = (c == '-' || c == '+') && (digits.back() | 0x20) == 'e';
      if (!is_digit(c) && !is_letter(c) && c != '.' && c != '_' && !signs_exponent) break;
      if (c != '_') digits += c;
    }
    const std::optional<int64_t> integer = to_integer(digits);
    return {.kind = MetaLiteral::Kind::number,
            .number = {integer ? static_cast<double>(*integer) : python_float(digits), integer}};
  }

  static double python_float(std::string_view text) {
    if (const auto value = to_real(trim(text))) return *value;
    std::string name = to_lower(trim(text));
    const double sign = name.starts_with('-') ? -1 : 1;
    if (name.starts_with('-') || name.starts_with('+')) name.erase(0, 1);
    if (name == "nan") return NAN;
    if (name == "inf" || name == "infinity") return sign * INFINITY;
    throw Refusal("{} is not a number", in_quotes(text));
  }

  bool at_string() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  std::string string() {
    const std::string triple(3, rest_[0]);
    const std::string quote = rest_.starts_with(triple) ? triple : triple.substr(2);
    rest_.remove_prefix(quote.size());
    std::string text;
    for (; !rest_.starts_with(quote); rest_.remove_prefix(1)) {
      if (rest_.empty() || (rest_[0] == '\n' && quote.size() == 1)) throw Refusal("a string is not closed");
      if (rest_[0] == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
      if (rest_[0] == '\n') ++line_;
      text += rest_[0];
    }
    rest_.remove_prefix(quote.size());
    at_line_start_ = false;
    return text;
  }

  std::string_view word() {
    skip_blanks();
    const auto ends = [](char c) { return !is_letter(c) && !is_digit(c) && c != '_' && (c & 0x80) == 0; };
    const std::string_view found = rest_.substr(0, std::find_if(rest_.begin(), rest_.end(), ends) - rest_.begin());
    if (found.empty()) refuse_code();
    rest_.remove_prefix(found.size());
    at_line_start_ = false;
    return found;
  }

  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    at_line_start_ = false;
    return true;
  }

  void expect(char c) {
    if (!take(c)) refuse_code();
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size())); }

  void skip_blanks() {
    while (!rest_.empty() && (is_space(rest_[0]) || rest_[0] == '#')) {
      if (rest_[0] == '#') {
        skip_line();
        continue;
      }
      if (rest_[0] == '\n') ++line_;
      at_line_start_ = rest_[0] == '\n' || rest_[0] == '\r';
      rest_.remove_prefix(1);
    }
  }

  [[noreturn]] void refuse_code() const {
    if (rest_.empty()) throw Refusal("the file ends too early");
    throw Refusal("cannot read {}; a meta file is never run, so it may hold only literals",
                  in_quotes(rest_.substr(0, rest_.find_first_of("\r\n"))));
  }

  std::string_view rest_;
  const std::string& file_;
  int64_t line_ = 1;
  bool at_line_start_ = true;
};

}  // namespace

std::vector<TensorMeta> parse_meta_file(std::string_view text, const std::string& file) {
  std::vector<TensorMeta> metas = MetaParser(text, file).parse();
  for (const TensorMeta& meta : metas) {
    if (meta.name.empty()) throw Refusal("{}: class {} has no name attribute", meta.place, meta.class_name);
  }
  return metas;
}

}  // namespace convrig::models

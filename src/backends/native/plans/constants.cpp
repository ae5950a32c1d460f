#include "backends/native/plans/constants.h"

#include <algorithm>
#include <climits>

namespace convrig::native {
namespace {

template <typename Values, typename Spell>
std::string definition(bool in_struct, const char* type, const Values& values, const Spell& spell) {
  std::string text = std::string(in_struct ? "static " : "") + "constexpr " + type;
  for (const auto& [name, value] : values) text += " " + std::string(name) + " = " + spell(value) + ",";
  text.back() = ';';
  return text;
}

}  // namespace

Constants::Constants(const Layer& layer) {
  line("// ---- The problem and its tiling. Strides and pitches count elements. ----").line("");
  line(layer.element_bytes() == 4 ? "using Element = float;" : "using Element = unsigned short;  // bf16 or f16.");
  flags({{"kBf16", layer.dtype == CONVRIG_BF16}, {"kBackward", layer.backward()}});
}

Constants& Constants::numbers(std::initializer_list<Named> values) {
  const bool wide = std::any_of(values.begin(), values.end(), [](const Named& one) { return one.value > INT_MAX; });
  return line(
      definition(in_struct_, wide ? "long long" : "int", values, [](int64_t value) { return std::to_string(value); }));
}

Constants& Constants::flags(std::initializer_list<Flag> values) {
  return line(definition(in_struct_, "bool", values, [](bool value) { return value ? "true" : "false"; }));
}

Constants& Constants::filter(const Extent& axis) {
  return numbers({{"kTaps", axis.taps}, {"kStride", axis.stride}, {"kDilation", axis.dilation}, {"kPad", axis.pad}});
}

Constants& Constants::line(const std::string& text) {
  text_ += (in_struct_ ? "  " : "") + text + "\n";
  return *this;
}

Constants& Constants::open(std::string_view struct_name, std::string_view comment) {
  line("\n// " + std::string(comment)).line("struct " + std::string(struct_name) + " {");
  in_struct_ = true;
  return *this;
}

Constants& Constants::close() {
  in_struct_ = false;
  return line("};");
}

}  // namespace convrig::native

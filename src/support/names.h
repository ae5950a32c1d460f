#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "support/error.h"
#include "support/text.h"

namespace convrig {

/// An enum with public names specialises this, listing them in the order of its values.
template <typename Enum>
inline constexpr std::array<std::string_view, 0> kNames{};

template <typename Enum>
concept NamedEnum = !kNames<Enum>.empty();

template <NamedEnum Enum>
constexpr std::string_view name(Enum value) {
  return kNames<Enum>[static_cast<size_t>(value)];
}

/// The value with this name, in any letter case.
template <NamedEnum Enum>
std::optional<Enum> find_named(std::string_view text) {
  for (size_t i = 0; i < kNames<Enum>.size(); ++i) {
    if (equal_ignoring_case(text, kNames<Enum>[i])) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// As find_named, but throws a Refusal that names `what` and lists the choices.
template <NamedEnum Enum>
Enum parse_named(std::string_view text, std::string_view what) {
  if (const auto value = find_named<Enum>(text)) return *value;
  throw Refusal("{} is {}; expected one of {}", what, in_quotes(text), join(kNames<Enum>, ", "));
}

}  // namespace convrig

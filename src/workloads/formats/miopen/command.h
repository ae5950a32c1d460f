#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem.h"

// One MIOpenDriver command, from its BASE word (conv, convfp16, ...) on.
namespace convrig::formats::miopen {

inline constexpr std::pair<std::string_view, Dtype> kBases[] = {
    {"conv", Dtype::f32},       {"convfp16", Dtype::f16},    {"convbfp16", Dtype::bf16}, {"convint8", Dtype::i8},
    {"convfp8", Dtype::f8e4m3}, {"convbfp8", Dtype::f8e5m2}, {"convfp32", Dtype::f32}};

std::optional<Dtype> dtype_of_base(std::string_view word);

struct Command {
  Problem layer;  ///< Valid; its `dir` means nothing.
  /// What -F asks for, in order; empty without -F.
  std::vector<Direction> directions;
  std::vector<std::string> warnings;
  Epilogue epilogue;  ///< The forward pass's. `layer` has none.
};

/// Who wrote a command. MIOpen's log states a transposed layer's channels in another way than the driver reads them.
enum class Author { person, library };

/// Reads up to the end of the text, a closing quote, a shell operator, a comment or a remark. Throws a Refusal for
/// what the driver would refuse or misread.
Command parse_command(std::string_view text, Author author = Author::person);

}  // namespace convrig::formats::miopen

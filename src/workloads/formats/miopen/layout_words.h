#pragma once

#include <array>
#include <string_view>

#include "core/problem.h"

// The orders of dimensions that MIOpen and rocMLIR write, such as NHWC and NGC01. Both sort a tensor's strides, so a
// dimension of size 1 can stand anywhere.
namespace convrig::formats::miopen {

struct LayoutWord {
  std::string_view word;  ///< Empty for NCHW.
  std::string_view what;  ///< Names it in a message.
};

/// Whether the word, or with `may_go_on` a longer one, names each of a tensor's dimensions once.
bool is_layout_word(std::string_view word, bool may_go_on);
/// Sets a valid problem's layouts from the words for its input, filter and output. Throws a Refusal.
void apply_layout_words(const std::array<LayoutWord, 3>& words, Problem& problem);

}  // namespace convrig::formats::miopen

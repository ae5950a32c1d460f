#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"

// A convolution module as Python constructs or prints it. All text here is without white space.
namespace convrig::formats::pytorch {

struct Module {
  Problem layer;  ///< Without its batch and its input's sizes.
  std::string padding_mode;
  size_t length = 0;  ///< Of its text.
};

/// The names of the modules, each with its opening parenthesis.
const std::vector<std::string_view>& module_marks();
/// Reads "Conv2d(3,64,kernel_size=(7,7))" from the start of the text. Throws a Refusal.
Module parse_module(std::string_view text);
/// The layer on an input of these sizes, validated. Throws a Refusal.
Problem on_input(const Module& module, const std::vector<int64_t>& sizes);

/// The next list of `count` integers after an opening bracket, taken from the text. One that is labelled as a weight or
/// as another layer's argument is passed over.
std::optional<std::vector<int64_t>> take_sizes(std::string_view& text, size_t count);
/// The dtype that Python code names, as in "torch.half" or ".half()".
std::optional<Dtype> dtype_named_in(std::string_view code);

}  // namespace convrig::formats::pytorch

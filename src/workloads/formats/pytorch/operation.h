#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/workload.h"
#include "support/record.h"

// From the arguments of one PyTorch operation to problems.
namespace convrig::formats::pytorch {

/// A tensor, or else integers: one, a list, or flags as 0 and 1. None has neither.
struct Argument {
  std::string dtype;  ///< "float", "c10::Half", or as Python spells it: "torch.float16".
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  ///< In elements; empty if unknown.
  std::vector<int64_t> values;
};

/// By their names in the operation's schema, except that `self` is `input`.
using NamedArguments = std::map<std::string, Argument, std::less<>>;

/// One call nests operations of several levels.
enum class Level {
  none,        ///< No convolution.
  front,       ///< conv2d and its kin, whose arguments are not final yet. Not read.
  public_op,   ///< aten::convolution.
  dispatcher,  ///< aten::_convolution and aten::convolution_backward, through which nearly every call passes.
  backend,     ///< cudnn_convolution, a fused operation, and so on.
  unread,      ///< A back end's operation that convrig does not read.
};

/// `op` is the full name, such as "aten::_convolution".
Level level_of(std::string_view op);

struct Call {
  Problem layer;                      ///< Valid; its `dir` means nothing, and f32 is never tf32.
  std::vector<Direction> directions;  ///< None for a backward call that gives only the bias's gradient.
  std::optional<bool> allow_tf32;     ///< Where the operation has that argument.
  bool has_strides = true;
  Epilogue epilogue;        ///< The forward pass's. `layer` has none.
  std::string_view unread;  ///< What else the operation fuses, if anything.
};

/// Each throws a Refusal for an operation that is not read, or arguments that make no problem.
NamedArguments name_arguments(std::string_view op, std::vector<Argument> positional);
Call call_of(std::string_view op, const NamedArguments& arguments);
/// The arguments of a call as our Python files report it. Throws a Refusal.
NamedArguments reported_arguments(const Record& call);

/// Reads "[2, 2]", "1" or "[True, false]". Empty for anything else.
std::vector<int64_t> values_in(std::string_view text);
/// PyTorch's own test, which also settles dimensions of size 1, and slices.
bool is_channels_last(const std::vector<int64_t>& sizes, const std::vector<int64_t>& strides);

}  // namespace convrig::formats::pytorch

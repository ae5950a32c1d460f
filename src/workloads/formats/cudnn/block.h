#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"

namespace convrig::formats::cudnn {

/// The fields of one call in cuDNN's API log, as far as they describe convolutions.
class Block {
 public:
  /// `dir` is for a call of the older API, whose function names the direction.
  explicit Block(std::optional<Direction> dir = std::nullopt);

  /// Takes the text after "i!", indentation included.
  void take_field(std::string_view text);

  /// Whether it names a convolution; with `described`, one with its tensors.
  bool has_convolution(bool described) const;
  /// Whether its graph has any other operation.
  bool has_other_operations() const;
  /// Its convolutions, with f32 for any float data. Throws a Refusal.
  std::vector<Problem> problems() const;
  /// Whether TF32 was allowed, if it says so.
  std::optional<bool> allows_tf32() const { return allows_tf32_; }
  /// As `run` names cuDNN's kernels: "eng47_k2=15_k6=0". Empty if it names none.
  std::string kernel() const;

 private:
  using Fields = std::map<std::string, std::string, std::less<>>;
  struct Operation {
    std::optional<Direction> dir;
    Fields x, w, y, convolution;
  };

  static Problem problem_of(const Operation& operation);

  std::vector<Operation> operations_;
  Fields Operation::*section_ = nullptr;
  size_t section_indent_ = 0;
  std::optional<bool> allows_tf32_;
  std::string engine_;
  std::map<size_t, std::string> knobs_;
};

}  // namespace convrig::formats::cudnn

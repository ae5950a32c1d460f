#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workloads/formats/cudnn/graph.h"

namespace convrig::formats::cudnn {

/// The fields of one call in cuDNN's API log, as far as they describe convolutions.
class Block {
 public:
  struct Layer {
    Problem problem;     ///< With f32 for any float data.
    std::string unread;  ///< What else was fused with it, if anything.
  };

  /// The arguments are for a call of the older API, whose function's name tells them.
  explicit Block(std::optional<Direction> dir = std::nullopt, bool is_fused = false);

  /// Takes the text after "i!", indentation included.
  void take_field(std::string_view text);

  /// Whether it names a convolution; with `described`, one with its tensors.
  bool has_convolution(bool described) const;
  /// Its convolutions. Throws a Refusal.
  std::vector<Layer> layers() const;
  /// Whether TF32 was allowed, if it says so.
  std::optional<bool> allows_tf32() const { return allows_tf32_; }
  /// As `run` names cuDNN's kernels: "eng47_k2=15_k6=0". Empty if it names none.
  std::string kernel() const;

 private:
  using Fields = std::map<std::string, std::string, std::less<>>;
  struct Operation {
    std::optional<Direction> dir;
    bool is_fused = false;
    Fields x, w, y, convolution, b, pointwise, scales;
  };

  static Convolution convolution_of(const Operation& operation);
  static Step step_of(const Operation& operation);
  static std::string read_own_epilogue(const Operation& operation, Epilogue& epilogue);

  std::vector<Operation> operations_;
  Fields Operation::*section_ = nullptr;
  size_t section_indent_ = 0;
  std::optional<bool> allows_tf32_;
  std::string engine_;
  std::map<size_t, std::string> knobs_;
};

}  // namespace convrig::formats::cudnn

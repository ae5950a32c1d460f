#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"

// The parts of a cuDNN graph, as its log, its frontend and PyTorch's error reports all describe them.
namespace convrig::formats::cudnn {

struct Tensor {
  std::vector<int64_t> sizes;  ///< N, C, and one for each axis.
  std::vector<int64_t> strides;
  std::string format;  ///< In place of strides, for a filter.
  std::string id;
};

struct Convolution {
  Direction dir = Direction::fwd;
  std::string type;  ///< "HALF" or "CUDNN_DATA_HALF".
  Tensor x, w, y;
  std::vector<int64_t> pad_begin, pad_end, stride, dilation;
};

/// With f32 for any float data. Throws a Refusal.
Problem problem_of(const Convolution& convolution);

/// An operation other than a convolution.
struct Step {
  std::string mode;  ///< A pointwise one's, such as "ADD" or "RELU_FWD".
  std::vector<Tensor> inputs;
  std::vector<double> scales;  ///< Of the inputs, where it states them.
  std::string output;
  std::optional<double> lower_clip, upper_clip, slope, swish_beta;
};

/// Gives a forward problem, whose output has this id, the epilogue that the steps make. Returns the first step that no
/// record can state, as a message names it; empty if there is none.
std::string read_epilogue(const std::vector<Step>& steps, std::string output, Problem& problem);

}  // namespace convrig::formats::cudnn

#pragma once

#include <unordered_map>

#include "core/problem.h"
#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// Follows each convolution of a model's main graph through the Add and the activation that alone use its output.
class Fusion {
 public:
  struct Layer {
    int64_t number = 0;  ///< Among the convolutions reported, from 0.
    Problem problem;
  };

  explicit Fusion(const onnx::GraphProto& graph) { count_uses(graph); }

  /// Notes that the node's output is the layer's.
  void begin(const onnx::NodeProto& proto, Layer layer);
  /// The layer with a longer epilogue, if the node gives one that.
  std::optional<Layer> extend(const onnx::NodeProto& proto, const Node& node);

 private:
  void count_uses(const onnx::GraphProto& graph);
  std::optional<Layer> extend_by_gate(const onnx::NodeProto& proto, const Node& node);

  std::unordered_map<std::string, int64_t> uses_;
  std::unordered_map<std::string, Layer> open_;  ///< By the name of the output.
  std::unordered_map<std::string, Layer> used_twice_;
  /// By the name of a sigmoid's output: its input, and the activation that their product is.
  std::unordered_map<std::string, std::pair<std::string, Activation>> gates_;
};

/// What the convolution's own node adds. Returns false if it has an activation that no record can state.
bool read_own_epilogue(const Node& node, Epilogue& epilogue);

}  // namespace convrig::onnx_reader

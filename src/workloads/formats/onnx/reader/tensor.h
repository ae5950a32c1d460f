#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace convrig::onnx_reader {

using Sizes = std::vector<int64_t>;
/// Sizes for the names that a model gives to dimensions.
using Bindings = std::map<std::string, int64_t>;

inline constexpr int64_t kUnknown = -1;
/// Values are followed only in tensors up to this size: enough for shapes, pads and scales.
inline constexpr int64_t kMostValues = 256;

/// What is known of a value in a graph.
struct Tensor {
  int32_t type = onnx::TensorProto::UNDEFINED;
  std::optional<Sizes> sizes;
  /// In row-major order; NaN where one is unknown.
  std::optional<std::vector<double>> values;
  /// In place of the above, for a sequence or an optional.
  std::shared_ptr<const onnx::TypeProto> composite;
  /// Why something here is unknown: the first cause upstream.
  std::string cause;
  bool is_dequantized = false;

  bool has_all_sizes() const;
  bool has_all_values() const;
  /// Nothing if a size is unknown, or if there are more than kMostValues.
  std::optional<size_t> small_size() const;
};

Tensor tensor_of(const onnx::TypeProto& type, const Bindings& bindings);
/// Never opens external data.
Tensor tensor_of(const onnx::TensorProto& constant);
onnx::TypeProto type_proto(const Tensor& tensor);
/// For a tensor with all its values.
onnx::TensorProto tensor_proto(const Tensor& tensor);

/// The nearest int64: models say "to the end" with the largest one, which a double rounds up.
int64_t to_int64(double value);

}  // namespace convrig::onnx_reader

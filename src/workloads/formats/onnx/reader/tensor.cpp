#include "workloads/formats/onnx/reader/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace convrig::onnx_reader {
namespace {

using onnx::TensorProto;

template <typename Stored, typename List>
std::vector<double> values_from(const std::string& raw, const List& list) {
  if (raw.empty()) return {list.begin(), list.end()};
  std::vector<double> values;
  for (size_t offset = 0; offset + sizeof(Stored) <= raw.size(); offset += sizeof(Stored)) {
    Stored value;
    std::memcpy(&value, raw.data() + offset, sizeof value);
    values.push_back(static_cast<double>(value));
  }
  return values;
}

std::optional<std::vector<double>> values_of(const TensorProto& constant) {
  const std::string& raw = constant.raw_data();
  if (constant.data_type() == TensorProto::INT64) return values_from<int64_t>(raw, constant.int64_data());
  if (constant.data_type() == TensorProto::INT32) return values_from<int32_t>(raw, constant.int32_data());
  if (constant.data_type() == TensorProto::BOOL) return values_from<uint8_t>(raw, constant.int32_data());
  if (constant.data_type() == TensorProto::FLOAT) return values_from<float>(raw, constant.float_data());
  if (constant.data_type() == TensorProto::DOUBLE) return values_from<double>(raw, constant.double_data());
  return std::nullopt;
}

}  // namespace

bool Tensor::has_all_sizes() const {
  return sizes && std::all_of(sizes->begin(), sizes->end(), [](int64_t size) { return size >= 0; });
}

bool Tensor::has_all_values() const {
  return values && std::none_of(values->begin(), values->end(), [](double value) { return std::isnan(value); });
}

std::optional<size_t> Tensor::small_size() const {
  if (!has_all_sizes()) return std::nullopt;
  int64_t size = 1;
  for (const int64_t factor : *sizes) {
    if (factor > kMostValues || (size *= factor) > kMostValues) return std::nullopt;
  }
  return size;
}

Tensor tensor_of(const onnx::TypeProto& type, const Bindings& bindings) {
  Tensor tensor{.type = type.tensor_type().elem_type()};
  if (type.has_sequence_type() || type.has_optional_type()) tensor.composite = std::make_shared<onnx::TypeProto>(type);
  if (!type.tensor_type().has_shape()) return tensor;
  tensor.sizes.emplace();
  for (const auto& dimension : type.tensor_type().shape().dim()) {
    const auto bound = bindings.find(dimension.dim_param());
    tensor.sizes->push_back(dimension.has_dim_value() ? std::max(dimension.dim_value(), kUnknown)
                            : bound != bindings.end() ? bound->second
                                                      : kUnknown);
  }
  return tensor;
}

Tensor tensor_of(const TensorProto& constant) {
  Tensor tensor{.type = constant.data_type(), .sizes = Sizes(constant.dims().begin(), constant.dims().end())};
  if (tensor.small_size() && constant.data_location() != TensorProto::EXTERNAL) tensor.values = values_of(constant);
  if (tensor.values && tensor.values->size() != tensor.small_size()) tensor.values.reset();
  return tensor;
}

onnx::TypeProto type_proto(const Tensor& tensor) {
  if (tensor.composite) return *tensor.composite;
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(tensor.type);
  if (!tensor.sizes) return type;
  onnx::TensorShapeProto* shape = type.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : *tensor.sizes) {
    auto* dimension = shape->add_dim();
    if (size >= 0) dimension->set_dim_value(size);
  }
  return type;
}

TensorProto tensor_proto(const Tensor& tensor) {
  TensorProto constant;
  constant.set_data_type(tensor.type);
  for (const int64_t size : *tensor.sizes) constant.add_dims(size);
  for (const double value : *tensor.values) {
    if (tensor.type == TensorProto::FLOAT) {
      constant.add_float_data(static_cast<float>(value));
    } else if (tensor.type == TensorProto::DOUBLE) {
      constant.add_double_data(value);
    } else if (tensor.type == TensorProto::INT64) {
      constant.add_int64_data(to_int64(value));
    } else {
      constant.add_int32_data(static_cast<int32_t>(to_int64(value)));
    }
  }
  return constant;
}

int64_t to_int64(double value) {
  if (!(value > -0x1p63)) return std::numeric_limits<int64_t>::min();
  return value < 0x1p63 ? static_cast<int64_t>(value) : std::numeric_limits<int64_t>::max();
}

}  // namespace convrig::onnx_reader

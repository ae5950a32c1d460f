#pragma once

#include <google/protobuf/io/zero_copy_stream.h>

#include "workloads/formats/onnx/reader/tensor.h"

namespace convrig::onnx_reader {

/// Reads a model, dropping each weight's data as it passes. Throws an Error.
onnx::ModelProto read_model(google::protobuf::io::ZeroCopyInputStream& stream);

/// The values of a length-delimited field, which may be newer than the installed library.
std::vector<std::string> field_values(const google::protobuf::MessageLite& message, int number);

}  // namespace convrig::onnx_reader

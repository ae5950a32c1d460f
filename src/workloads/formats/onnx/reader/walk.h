#pragma once

#include <functional>

#include "support/record.h"
#include "workloads/formats/onnx/reader/tensor.h"

namespace convrig::onnx_reader {

/// Takes an entry's record, or one with `name` and `refusal`, or with `warning`. One with `extends` gives a
/// longer epilogue to the entry of that number.
using Report = std::function<void(const Record&)>;

/// Reports each convolution of the model, in one pass over its nodes, functions and subgraphs. `dimensions` is as
/// bind_inputs takes it. Only with `fused` is FusedConv read. Throws an Error past a limit.
void report_convolutions(const onnx::ModelProto& model, const Bindings& dimensions, bool fused, const Report& report);

}  // namespace convrig::onnx_reader

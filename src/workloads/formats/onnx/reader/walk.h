#pragma once

#include <functional>

#include "support/record.h"
#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// Takes an entry's record, or one with `name` and `refusal`, or with `warning`. One with `extends` gives a
/// longer epilogue to the entry of that number.
using Report = std::function<void(const Record&)>;
/// Takes each convolution, whether or not its shapes are known. The node lasts only for the call.
using SeeConvolution = std::function<void(const onnx::NodeProto& proto, const Node& node)>;

/// Reports each convolution of the model, in one pass over its nodes, functions and subgraphs. `dimensions` is as
/// bind_inputs takes it. `fused` adds warnings about epilogues. Throws an Error past a limit.
void report_convolutions(const onnx::ModelProto& model, const Bindings& dimensions, bool fused, const Report& report,
                         const SeeConvolution& see = nullptr);

}  // namespace convrig::onnx_reader

#pragma once

#include "workloads/formats/miopen/command.h"
#include "workloads/formats/miopen/log_line.h"

// MIOpenDriver's CBAInfer and CAInfer: a forward convolution with a bias, a batch norm or an activation.
namespace convrig::formats::miopen {

/// Finds one that holds a convolution.
std::optional<FoundCommand> find_fusion(std::string_view line);
bool is_fusion(std::string_view command);
/// Its warnings name what the record lacks. Throws a Refusal.
Command parse_fusion(std::string_view text);

}  // namespace convrig::formats::miopen

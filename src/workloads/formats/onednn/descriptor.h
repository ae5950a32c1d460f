#pragma once

#include <string>

#include "core/problem.h"

// The words that oneDNN's logs and benchdnn share: problem descriptors, data types and layout tags.
namespace convrig::formats::onednn {

struct Descriptor {
  Problem problem;  ///< Its sizes alone; valid.
  std::string_view name;
};

/// Reads "mb1_ic3oc64_ih224oh112kh7sh2ph3". Throws a Refusal for what benchdnn or the library would refuse.
Descriptor parse_descriptor(std::string_view text, bool transposed);
/// With every key of every axis, and no name.
std::string descriptor_of(const Problem& problem);

/// The record's dtype: the source's, or for bwd_data, where that is the result, the destination's. Throws a Refusal.
Dtype dtype_of(Direction dir, std::string_view source_type, std::string_view destination_type, bool allows_tf32);
/// Sets the layouts from the tags. Blocked and unknown tags count as nchw.
void apply_tags(std::string_view source_tag, std::string_view destination_tag, Problem& problem);

}  // namespace convrig::formats::onednn

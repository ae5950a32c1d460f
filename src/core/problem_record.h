#pragma once

#include "core/workload.h"
#include "support/record.h"

namespace convrig {

/// The fields that are a problem's identity.
Record to_record(const Problem& problem);
/// Those, the count, and the extras that are set.
Record to_record(const Entry& entry);

/// Both validate the problem, ignore keys that they don't know, and throw a Refusal.
Problem problem_from_record(const Record& record, bool with_epilogue = true);
Entry entry_from_record(const Record& record, bool with_epilogue = true);
/// Throws a Refusal.
Epilogue epilogue_from_record(const Record& record);

/// The keys that an entry's record can have, in order: the problem's and the count, then the extras.
inline constexpr auto kProblemKeys = std::to_array<std::string_view>(
    {"dir", "dtype", "layout", "filter_layout", "out_layout", "n", "c", "k", "groups", "input", "filter", "stride",
     "dilation", "pad_begin", "pad_end", "transposed", "output_pad", "count"});
inline constexpr auto kExtraKeys = std::to_array<std::string_view>(
    {"name", "origin", "observed_us", "observed_kernel", "observed_both_gradients", "priority_rank", "pytorch_op"});
inline constexpr auto kEpilogueKeys = std::to_array<std::string_view>({"bias", "residual", "activation", "slope"});

/// A table's first columns. Only one that holds a fused problem has those of the epilogue.
std::vector<std::string_view> problem_keys(bool any_fused);

}  // namespace convrig

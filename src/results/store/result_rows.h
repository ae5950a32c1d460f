#pragma once

#include <functional>

#include "core/result.h"
#include "support/io/input.h"
#include "support/messages.h"

// The rows that `run` writes as JSON Lines or CSV.
namespace convrig::store {

/// Whether the input starts like such rows. Consumes nothing.
bool holds_result_rows(Input& input);
/// A row that cannot be read is reported as left out. `take` also gets the problem's number, or 0.
void read_result_rows(Input& input, Messages& messages,
                      const std::function<void(const Entry&, const Result&, int64_t)>& take);

}  // namespace convrig::store

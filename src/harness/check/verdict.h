#pragma once

#include "core/result.h"

namespace convrig::check {

/// The largest excess of an `exact` kernel on sums of this many terms.
double exact_limit(Dtype dtype, int64_t terms);
/// The largest excess of a `close` kernel.
double close_limit(Dtype dtype);

}  // namespace convrig::check

#pragma once

#include "core/result.h"

namespace convrig::check {

/// The largest excess of an `exact` kernel on sums of this many terms.
double exact_limit(Dtype dtype, int64_t terms);
/// The largest excess of a `close` kernel.
double close_limit(Dtype dtype);

/// The verdict on a kernel that kept to its buffers and indexes rightly.
Verdict verdict_on_precision(Dtype dtype, int64_t terms, bool matches_on_integers, double excess);

}  // namespace convrig::check

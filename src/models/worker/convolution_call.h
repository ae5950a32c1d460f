#pragma once

#include "core/problem.h"
#include "models/samples/sample.h"
#include "support/record.h"

namespace convrig::models {

/// The problem of a worker's "convolution" report, which holds the call's arguments as the framework got them. Throws a
/// Refusal.
Problem problem_of_call(Framework framework, const Record& call);

}  // namespace convrig::models

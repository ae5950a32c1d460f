#pragma once

#include "core/problem.h"
#include "core/record.h"

namespace convrig::models {

/// The problem of a worker's "convolution" report, which holds the call's arguments as the framework got them. Throws a
/// Refusal.
Problem problem_of_call(const Record& call);

}  // namespace convrig::models

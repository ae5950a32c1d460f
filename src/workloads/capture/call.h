#pragma once

#include "core/workload.h"
#include "support/record.h"

namespace convrig::capture {

/// The problems of one operator call, as python/capture/convrig_capture/hook.py describes it. Throws a Refusal.
std::vector<Entry> entries_of_call(const Record& call);

/// The operator and its tensors' sizes: how a message names a call.
std::string describe_call(const Record& call);

}  // namespace convrig::capture

#pragma once

#include "workloads/formats/format.h"

// MIOpen's find-db, and the text form of its perf-db: a "KEY=ENTRY;ENTRY" a line.
namespace convrig::formats::miopen {

bool recognises_db(std::string_view text);
void read_db(Input& input, ReadContext& reading);

/// The keys that MIOpen's log names as it looks them up.
bool recognises_logged_keys(std::string_view text);
void read_logged_keys(Input& input, ReadContext& reading);

}  // namespace convrig::formats::miopen

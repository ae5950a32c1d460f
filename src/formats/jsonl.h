#pragma once

#include "formats/format.h"

// convrig's own format: a problem record a line.
namespace convrig::formats::jsonl {

bool recognises(std::string_view text);
void read(Input& input, Reading& reading);
void write(const Workload& workload, Writing& writing);

}  // namespace convrig::formats::jsonl

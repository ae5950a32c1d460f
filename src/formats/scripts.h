#pragma once

#include <string>

#include "formats/format.h"

// Stand-alone Python scripts that build, run and time layers. No text from a source gets into them.
namespace convrig::formats::scripts {

/// Each throws a Refusal for a problem that the framework cannot state.
std::string torch_script(const Problem& problem);
std::string paddle_script(const Problem& problem);

void write_torch(const Workload& workload, Writing& writing);
void write_paddle(const Workload& workload, Writing& writing);

}  // namespace convrig::formats::scripts

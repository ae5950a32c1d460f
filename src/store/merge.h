#pragma once

#include <string>
#include <vector>

#include "core/messages.h"

namespace convrig::store {

/// Adds stores to `output`, which is made if need be. A folder stands for its *.db files. An input that cannot be read
/// is reported as left out, and costs the others nothing. Throws an Error if none can be.
void merge_stores(const std::vector<std::string>& inputs, const std::string& output, Messages& messages);

}  // namespace convrig::store

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/result.h"
#include "support/messages.h"

namespace convrig::store {

/// The outcomes in a file of printed rows; none if it is some other file.
using RowReader = std::function<std::vector<Outcome>(const std::string& path)>;

/// Adds stores and files of rows to `output`, which is made if need be. A folder stands for its *.db files. An input
/// that cannot be read is reported as left out, and costs the others nothing. Throws an Error if none can be.
void merge_stores(const std::vector<std::string>& inputs, const std::string& output, const RowReader& read_rows,
                  Messages& messages);

}  // namespace convrig::store

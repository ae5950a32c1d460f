#pragma once

#include <string>
#include <vector>

#include "results/report/view.h"

namespace convrig::report {

/// One HTML file that needs nothing else. With several views, the reader chooses among them.
std::string to_page(const std::vector<View>& views);

}  // namespace convrig::report

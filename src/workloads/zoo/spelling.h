#pragma once

#include <string_view>
#include <vector>

namespace convrig::zoo {

/// The few names that a misspelt one most likely stands for, in their given order; none if none is close.
std::vector<std::string_view> closest_names(std::string_view misspelt, const std::vector<std::string_view>& names);

}  // namespace convrig::zoo

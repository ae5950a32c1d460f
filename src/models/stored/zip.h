#pragma once

#include <map>
#include <string_view>

namespace convrig::models {

/// The members of a zip archive without compression, as torch.save writes it, by name. Throws a Refusal.
std::map<std::string_view, std::string_view> stored_zip_members(std::string_view archive);

}  // namespace convrig::models

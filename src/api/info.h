#pragma once

#include <string>

#include "harness/sweep/device_runners.h"

namespace convrig::api {

/// The text of `convrig info`: devices, back ends and formats, and for each that is missing, why.
std::string inventory(const sweep::Request& request);

}  // namespace convrig::api

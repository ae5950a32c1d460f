#pragma once

#include <string>

namespace convrig::run {

/// Which cuDNN to load: that of --cudnn; else that among the packages of --python; else the system's, for which this
/// is empty; else that of the default Python. Throws an Error if an option names nothing that exists.
std::string find_cudnn(const std::string& chosen, const std::string& python);

}  // namespace convrig::run

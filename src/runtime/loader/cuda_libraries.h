#pragma once

#include <string>
#include <vector>

namespace convrig::loader {

/// The files that the back ends of an NVIDIA GPU load. Each is empty for the system's.
struct CudaLibraries {
  std::string cudnn, nvrtc;
};

/// Those among a Python's packages, where NVIDIA's wheels, which PyTorch depends on, put them.
CudaLibraries cuda_libraries_in(const std::vector<std::string>& folders);

/// Throws an Error if --cudnn was given and names nothing that exists.
void require_chosen_cudnn(const std::string& chosen_cudnn);

/// cuDNN is that of --cudnn. Otherwise each is that among the packages of --python, else the system's, else that of the
/// default Python. Throws an Error if an option names nothing that exists.
CudaLibraries find_cuda_libraries(const std::string& chosen_cudnn, const std::string& python);

}  // namespace convrig::loader

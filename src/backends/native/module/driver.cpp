#include "backends/native/module/driver.h"

#include "backends/support.h"

namespace convrig::backends::native {

Driver::Driver() {
  void* library = ::dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) throw Failure(CONVRIG_UNSUPPORTED, ::dlerror());
  decltype(&cuCtxGetDevice) current_device = nullptr;
  decltype(&cuDeviceGetAttribute) get_attribute = nullptr;
  find_function(library, "cuGetErrorString", status_text_);
  find_function(library, "cuCtxGetDevice", current_device);
  find_function(library, "cuDeviceGetAttribute", get_attribute);
  find_function(library, "cuModuleLoadData", load_);
  find_function(library, "cuModuleUnload", unload_);
  find_function(library, "cuModuleGetFunction", find_);
  find_function(library, "cuFuncSetAttribute", set_attribute_);
  find_function(library, "cuLaunchKernelEx", launch_);

  CUdevice device = 0;
  require(current_device(&device));
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    require(get_attribute(&value, which, device));
    return value;
  };
  capability_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu_ = {attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), capability_ == 90};
}

void Driver::require(CUresult status) const {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  status_text_(status, &text);
  throw Failure(status == CUDA_ERROR_OUT_OF_MEMORY ? CONVRIG_OUT_OF_MEMORY : CONVRIG_ERROR,
                text != nullptr ? text : "CUDA error " + std::to_string(status));
}

Driver::Module Driver::load(const std::string& code) const {
  CUmodule module = nullptr;
  require(load_(&module, code.data()));
  return {module, unload_};
}

CUfunction Driver::function(const Module& module, const convrig::native::Launch& shape) const {
  CUfunction function = nullptr;
  require(find_(&function, module.get(), shape.function));
  require(set_attribute_(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.shared_bytes));
  return function;
}

void Driver::launch(CUfunction function, const convrig::native::Launch& shape, void** arguments, void* stream,
                    bool waits_inside) const {
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig configuration{.gridDimX = static_cast<unsigned>(shape.blocks),
                                     .gridDimY = 1,
                                     .gridDimZ = 1,
                                     .blockDimX = static_cast<unsigned>(shape.threads),
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .sharedMemBytes = static_cast<unsigned>(shape.shared_bytes),
                                     .hStream = static_cast<CUstream>(stream),
                                     .attrs = &early,
                                     .numAttrs = waits_inside && capability_ >= 90 ? 1U : 0U};
  require(launch_(&configuration, function, arguments, nullptr));
}

}  // namespace convrig::backends::native

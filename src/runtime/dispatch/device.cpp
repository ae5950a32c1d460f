#include "runtime/dispatch/device.h"

#include "runtime/dispatch/symbols.h"
#include "support/host.h"

namespace convrig::dispatch {
namespace {

// Declared here, so that the library builds without CUDA.
struct CudaDriver {
  CudaDriver() {
    void* library = ::dlopen("libcuda.so.1", RTLD_LAZY);
    if (library == nullptr) throw Error("{}", ::dlerror());
    find_symbol(library, "cuDeviceGet", device);
    find_symbol(library, "cuDeviceGetName", name);
    find_symbol(library, "cuDeviceGetAttribute", attribute);
    find_symbol(library, "cuDevicePrimaryCtxRetain", primary_context);
    find_symbol(library, "cuCtxPushCurrent_v2", push_context);
    find_symbol(library, "cuCtxPopCurrent_v2", pop_context);
    find_symbol(library, "cuStreamIsCapturing", is_capturing);
  }

  int (*device)(int*, int);
  int (*name)(char*, int, int);
  int (*attribute)(int*, int, int);
  int (*primary_context)(void**, int);
  int (*push_context)(void*);
  int (*pop_context)(void**);
  int (*is_capturing)(void*, int*);
};

const CudaDriver& cuda() {
  static const CudaDriver kDriver;
  return kDriver;
}

void require_cuda(int status) {
  if (status != 0) throw Error("the CUDA driver gave error {}", status);
}

}  // namespace

Device::Device(torch::Device id) : id_(id) {
  if (id.type == torch::kCpu) {
    name_ = host_cpu_name();
    return;
  }
  constexpr int kCapabilityMajor = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
  int device = 0;
  int major = 0;
  char text[256] = {};
  require_cuda(cuda().device(&device, id.index));
  require_cuda(cuda().name(text, sizeof text, device));
  require_cuda(cuda().attribute(&major, kCapabilityMajor, device));
  require_cuda(cuda().primary_context(&context_, device));
  name_ = text;
  const char* variable = std::getenv("NVIDIA_TF32_OVERRIDE");
  has_tf32_ = major >= 8 && (variable == nullptr || std::string_view(variable) != "0");
}

void* Device::stream() const { return context_ != nullptr ? torch::current_stream(id_.index) : nullptr; }

bool Device::is_capturing_a_graph() const {
  if (context_ == nullptr) return false;
  const Scope scope(*this);
  int status = 0;
  // Asking about the default stream fails while another one is being captured.
  return cuda().is_capturing(stream(), &status) != 0 || status != 0;
}

Device::Scope::Scope(const Device& device) : pushed_(device.context_ != nullptr) {
  if (pushed_) require_cuda(cuda().push_context(device.context_));
}

Device::Scope::~Scope() {
  void* popped = nullptr;
  if (pushed_) cuda().pop_context(&popped);
}

}  // namespace convrig::dispatch

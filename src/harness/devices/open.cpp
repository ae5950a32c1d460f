#include <dlfcn.h>

#include <filesystem>

#include "harness/devices/cuda/entry.h"
#include "harness/devices/device.h"
#include "support/host.h"
#include "support/paths.h"

namespace convrig::devices {

bool nvidia_gpu_present() {
  std::error_code ignored;
  if (std::filesystem::exists("/dev/nvidiactl", ignored) ||
      std::filesystem::exists("/usr/lib/wsl/lib/libcuda.so.1", ignored)) {
    return true;
  }
  // Without a driver, only the bus shows it.
  const std::filesystem::directory_iterator bus("/sys/bus/pci/devices", ignored);
  return std::any_of(begin(bus), end(bus), [](const std::filesystem::directory_entry& card) {
    return small_file_text(card.path() / "vendor") == "0x10de" &&
           small_file_text(card.path() / "class").starts_with("0x03");
  });
}

std::unique_ptr<Device> open_device(DeviceId id) {
  if (id.kind == Kind::cpu) return open_cpu();
  const std::string path = module_path("cuda");
  if (!std::filesystem::exists(path)) {
    throw Error("this convrig was built without CUDA; install the CUDA toolkit and build it again");
  }
  void* module = ::dlopen(path.c_str(), RTLD_NOW);
  void* entry = module != nullptr ? ::dlsym(module, "convrig_open_cuda") : nullptr;
  if (entry == nullptr) throw Error("{}", ::dlerror());
  std::string why;
  std::unique_ptr<Device> device(reinterpret_cast<decltype(&convrig_open_cuda)>(entry)(id.index, &why));
  if (!device) throw Error("{}", why);
  return device;
}

}  // namespace convrig::devices

#include "backends/cudnn/library.h"

#include <algorithm>

#include "backends/cudnn/parts.h"
#include "backends/support.h"

namespace convrig::backends::cudnn {
namespace {

constexpr const char* kFileName = "libcudnn.so.9";

Api loaded_api;

void* open_chosen(const std::filesystem::path& chosen) {
  std::filesystem::path file = chosen;
  for (const char* folder : {"lib64", "lib", ""}) {
    if (std::filesystem::exists(chosen / folder / kFileName)) file = chosen / folder / kFileName;
  }
  load_parts_in(file.parent_path());
  return ::dlopen(file.c_str(), RTLD_LAZY);
}

}  // namespace

void load_library(const char* path) {
  void* library = path != nullptr ? open_chosen(std::filesystem::absolute(path)) : ::dlopen(kFileName, RTLD_LAZY);
  if (library == nullptr) {
    throw Failure(CONVRIG_UNSUPPORTED,
                  std::string(::dlerror()) + "; --cudnn PATH or --python PROGRAM says where cuDNN 9 is");
  }
  find_function(library, "cudnnGetVersion", loaded_api.version);
  find_function(library, "cudnnGetErrorString", loaded_api.status_name);
  find_function(library, "cudnnGetLastErrorString", loaded_api.last_error);
  find_function(library, "cudnnCreate", loaded_api.create_handle);
  find_function(library, "cudnnDestroy", loaded_api.destroy_handle);
  find_function(library, "cudnnSetStream", loaded_api.set_stream);
  find_function(library, "cudnnBackendCreateDescriptor", loaded_api.create);
  find_function(library, "cudnnBackendDestroyDescriptor", loaded_api.destroy);
  find_function(library, "cudnnBackendSetAttribute", loaded_api.set);
  find_function(library, "cudnnBackendGetAttribute", loaded_api.get);
  find_function(library, "cudnnBackendFinalize", loaded_api.finalize);
  find_function(library, "cudnnBackendExecute", loaded_api.execute);
}

const Api& api() { return loaded_api; }

void require(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  convrig_text detail{};
  api().last_error(detail.text, sizeof detail.text);
  std::string reason = detail.text;
  reason = reason.substr(0, reason.find('\n'));
  if (reason.find("CUDNN_STATUS_") == std::string::npos) {
    reason = api().status_name(status) + (reason.empty() ? "" : ": " + reason);
  }
  const bool no_memory = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                         status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  const bool declined = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
  throw Failure(declined ? CONVRIG_UNSUPPORTED : no_memory ? CONVRIG_OUT_OF_MEMORY : CONVRIG_ERROR, reason);
}

Descriptor::Node::~Node() {
  if (handle != nullptr) api().destroy(handle);
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) { require(api().create(type, &node_->handle)); }

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  for (const Descriptor& other : others) {
    handles.push_back(other.get());
    node_->needed.push_back(other.node_);
  }
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles);
}

Descriptor& Descriptor::finalize() {
  require(api().finalize(get()));
  return *this;
}

std::vector<Descriptor> Descriptor::descriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                                int64_t most) const {
  if (most == 0) require(api().get(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &most, nullptr));
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < most; ++i) {
    handles.push_back(found.emplace_back(type).get());
    found.back().node_->needed.push_back(node_);
  }
  int64_t count = 0;
  if (most > 0) require(api().get(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count, handles.data()));
  found.erase(found.begin() + std::min(count, most), found.end());
  return found;
}

}  // namespace convrig::backends::cudnn

#pragma once

#include <cudnn_graph.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace convrig::backends::cudnn {

/// The functions of whichever cuDNN 9 was loaded.
struct Api {
  decltype(&cudnnGetVersion) version;
  decltype(&cudnnGetErrorString) status_name;
  decltype(&cudnnGetLastErrorString) last_error;
  decltype(&cudnnCreate) create_handle;
  decltype(&cudnnDestroy) destroy_handle;
  decltype(&cudnnSetStream) set_stream;
  decltype(&cudnnBackendCreateDescriptor) create;
  decltype(&cudnnBackendDestroyDescriptor) destroy;
  decltype(&cudnnBackendSetAttribute) set;
  decltype(&cudnnBackendGetAttribute) get;
  decltype(&cudnnBackendFinalize) finalize;
  decltype(&cudnnBackendExecute) execute;
};

/// `path` is the library, its folder, or null for the system's. Call it once, before api(). Throws a Failure.
void load_library(const char* path);
const Api& api();

/// Throws a Failure with cuDNN's reason.
void require(cudnnStatus_t status);

/// A backend descriptor, shared by its copies. It keeps those that it refers to alive.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return node_->handle; }

  template <typename T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    require(api().set(get(), name, type, 1, &value));
    return *this;
  }
  template <typename T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    require(api().set(get(), name, type, std::ssize(values), values.data()));
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& finalize();

  template <typename T>
  std::vector<T> values(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, size_t most) const {
    std::vector<T> found(most);
    int64_t count = 0;
    require(api().get(get(), name, type, std::ssize(found), &count, found.data()));
    found.resize(std::min(most, static_cast<size_t>(count)));
    return found;
  }
  int64_t integer(cudnnBackendAttributeName_t name) const { return values<int64_t>(name, CUDNN_TYPE_INT64, 1).at(0); }
  /// Up to `most` descriptors of this type; with 0, as many as cuDNN says there are.
  std::vector<Descriptor> descriptors(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                      int64_t most) const;

 private:
  struct Node {
    ~Node();
    cudnnBackendDescriptor_t handle = nullptr;
    std::vector<std::shared_ptr<Node>> needed;
  };

  std::shared_ptr<Node> node_ = std::make_shared<Node>();
};

}  // namespace convrig::backends::cudnn

#pragma once

#include <string>

#include "runtime/dispatch/torch.h"

namespace convrig::dispatch {

/// The CPU or a GPU of the program's. CUDA is not touched before a tensor on a GPU arrives, which would spoil a fork.
class Device {
 public:
  /// Throws an Error.
  explicit Device(torch::Device id);

  torch::Device id() const { return id_; }
  const std::string& name() const { return name_; }
  /// Whether PyTorch's TF32 flags have any effect here.
  bool has_tf32() const { return has_tf32_; }
  /// PyTorch's current one for this thread; null on the CPU.
  void* stream() const;
  bool is_capturing_a_graph() const;

  /// Makes a GPU's primary context current, which on autograd's threads it need not be.
  class Scope {
   public:
    explicit Scope(const Device& device);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    bool pushed_;
  };

 private:
  torch::Device id_;
  std::string name_;
  bool has_tf32_ = true;
  void* context_ = nullptr;
};

}  // namespace convrig::dispatch

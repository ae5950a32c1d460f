#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <utility>
#include <vector>

// All that we use of the PyTorch in this process, found by name, so that nothing is built against one of its versions.
// PyTorch's own exceptions pass through these calls unchanged.
namespace convrig::dispatch::torch {

/// Finds the functions. Throws an Error if one is missing, as in PyTorch before 2.10.
void bind();
/// The folder that holds the torch package.
std::filesystem::path packages_folder();

// The numbers of c10::ScalarType and c10::DeviceType, which saved files make permanent.
inline constexpr int32_t kByte = 0, kHalf = 5, kFloat = 6, kDouble = 7, kBFloat16 = 15;
inline constexpr int32_t kCpu = 0, kCuda = 1;

using Sizes = std::span<const int64_t>;

struct Device {
  int32_t type = kCpu;
  int32_t index = -1;
  bool operator==(const Device&) const = default;
  bool operator<(const Device& other) const { return std::pair(type, index) < std::pair(other.type, other.index); }
};

/// Owns one reference to a tensor, or none.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(void* handle) : handle_(handle) {}
  Tensor(Tensor&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor();

  static Tensor empty(Sizes sizes, Sizes strides, int32_t dtype, Device device);

  explicit operator bool() const { return handle_ != nullptr; }
  void* handle() const { return handle_; }
  /// Gives the handle away; for none, that of an undefined tensor.
  void* release();

  Sizes sizes() const;
  Sizes strides() const;
  int32_t dtype() const;
  Device device() const;
  void* data() const;

  /// Other sizes and strides on the same memory, from `offset` elements further on.
  Tensor view(Sizes sizes, Sizes strides, int64_t offset) const;
  Tensor sum(Sizes dimensions) const;
  void copy_from(const Tensor& source) const;
  void set_to_zero() const;
  void add(const Tensor& other) const;

 private:
  void* handle_ = nullptr;
};

/// The output; or the gradients of the input, the weight and the bias.
using Results = std::array<Tensor, 3>;
using Mask = std::array<bool, 3>;

/// The arguments of aten::convolution or aten::convolution_backward.
struct Call {
  /// Takes them over from the stack of a boxed call.
  Call(const uint64_t* stack, bool is_backward);

  /// Runs PyTorch's own kernel, for the results that are wanted.
  Results stock(Mask wanted) const;

  bool backward;
  Tensor grad_output, input, weight, bias;
  bool has_bias_sizes = false;
  std::vector<int64_t> bias_sizes, stride, padding, dilation, output_padding;
  bool transposed = false;
  int64_t groups = 1;
  Mask mask{true, false, false};
};

/// The global settings that bear on a convolution. A program may change them at any time.
struct Flags {
  bool tf32;
  bool deterministic;
  bool uses_library;  ///< cuDNN, or on the CPU oneDNN.
  int threads;        ///< Those that this thread's work on the CPU may use; 0 on a GPU.
};

Flags flags_for(Device device);
bool is_tracing();
int thread_count();
void* current_stream(int32_t cuda_index);

using BoxedKernel = void (*)(uint64_t* stack, uint64_t arguments, uint64_t results);
/// Puts these in the place of PyTorch's kernels, on the CPU and on NVIDIA GPUs.
void override_kernels(BoxedKernel forward, BoxedKernel backward);
void restore_kernels();

}  // namespace convrig::dispatch::torch

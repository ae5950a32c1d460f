#include "runtime/dispatch/torch.h"

#include <optional>
#include <tuple>

#include "runtime/dispatch/symbols.h"

namespace convrig::dispatch::torch {
namespace {

// PyTorch's stable C functions swallow exceptions, so a program could no longer catch OutOfMemoryError, and they have
// no getters for the flags. For those few calls we use its C++ functions, whose mangled names state their signatures.
// These types are laid out and passed as PyTorch's are.
struct RawTensor {
  void* implementation = nullptr;
  ~RawTensor() {}  // NOLINT(modernize-use-equals-default): a trivial type would be returned in a register.
};
struct RawScalar {
  alignas(16) char opaque[64];
};
struct RawList {
  RawList(Sizes values) : data(values.data()), size(values.size()) {}
  const int64_t* data;
  size_t size;
};
struct RawDevice {
  int8_t type, index;
};
using OptionalList = std::optional<RawList>;
using OptionalEnum = std::optional<int8_t>;

enum Float32Backend { kCudaBackend = 1, kMkldnnBackend = 2 };
enum Float32Op { kConvOp = 1, kMatmulOp = 3 };
constexpr int kTf32Precision = 2;
// Asks for the calling conventions of PyTorch 2.10.
constexpr uint64_t kStableVersion = uint64_t{2} << 56 | uint64_t{10} << 48;

struct Api {
  int32_t (*library_init)(const char*, const char*, const char*, uint32_t, void**);
  int32_t (*library_impl)(void*, const char*, BoxedKernel, uint64_t);
  int32_t (*delete_library)(void*);
  int32_t (*list_size)(void*, size_t*);
  int32_t (*list_item)(void*, size_t, uint64_t*);
  int32_t (*delete_list)(void*);
  int32_t (*new_undefined)(void**);
  int32_t (*delete_tensor)(void*);
  int32_t (*is_defined)(void*, bool*);
  int32_t (*rank)(void*, int64_t*);
  int32_t (*sizes)(void*, int64_t**);
  int32_t (*strides)(void*, int64_t**);
  int32_t (*dtype)(void*, int32_t*);
  int32_t (*device_type)(void*, int32_t*);
  int32_t (*device_index)(void*, int32_t*);
  int32_t (*data)(void*, void**);
  int32_t (*reinterpret)(void*, int64_t, const int64_t*, const int64_t*, int64_t, void**);
  int32_t (*copy)(void*, void*, int32_t);
  int32_t (*zero)(void*);
  int32_t (*tensor_of_integer)(int64_t, void**);
  int32_t (*thread_count)(uint32_t*);
  int32_t (*delete_slot)(uint64_t*);   // Null before 2.12, where the slot comes from `new`.
  int32_t (*stream)(int32_t, void**);  // Null in a build without CUDA.

  RawTensor (*convolution)(void*, void*, const std::optional<void*>&, RawList, RawList, RawList, bool, RawList,
                           int64_t);
  std::tuple<RawTensor, RawTensor, RawTensor> (*backward)(void*, void*, void*, OptionalList, RawList, RawList, RawList,
                                                          bool, RawList, int64_t, Mask);
  // The kernel of the CUDA key, which first checks the tensors' device and makes it current. Null without CUDA.
  decltype(backward) backward_on_gpu;
  RawTensor (*empty)(RawList, RawList, OptionalEnum, OptionalEnum, std::optional<RawDevice>, std::optional<bool>);
  RawTensor (*sum)(void*, OptionalList, bool, OptionalEnum);
  void* (*add)(void*, void*, const RawScalar&);
  RawScalar (*scalar_of)(void*);
  void* const* (*tracing_state)();
  void* (*context)();
  int (*precision)(void*, Float32Backend, Float32Op);
  bool (*uses_cudnn)(void*);
  bool (*uses_mkldnn)(void*);
  bool (*deterministic_cudnn)(void*);
  bool (*deterministic_mkldnn)(void*);
  bool (*deterministic)(void*);

  int* log_level;

  RawScalar one;
  std::vector<void*> registrations;
};

// Never destroyed, since PyTorch's threads may outlive our statics.
Api& api = *new Api{};

void require_success(int32_t status) {
  if (status != 0) throw Error("a call to PyTorch failed");
}

template <typename T>
T get(int32_t (*getter)(void*, T*), void* handle) {
  T value{};
  require_success(getter(handle, &value));
  return value;
}

void* pointer_in(uint64_t slot) { return reinterpret_cast<void*>(slot); }

Tensor if_defined(Tensor tensor) { return get(api.is_defined, tensor.handle()) ? std::move(tensor) : Tensor(); }

// A handle points at an at::Tensor. An undefined one holds no reference, so it can be overwritten.
Tensor adopt(const RawTensor& raw) {
  void* handle = Tensor().release();
  *static_cast<void**>(handle) = raw.implementation;
  return if_defined(Tensor(handle));
}

std::vector<int64_t> take_list(uint64_t slot) {
  std::vector<int64_t> values(get(api.list_size, pointer_in(slot)));
  for (size_t i = 0; i < values.size(); ++i)
    api.list_item(pointer_in(slot), i, reinterpret_cast<uint64_t*>(&values[i]));
  api.delete_list(pointer_in(slot));
  return values;
}

uint64_t take_optional(uint64_t slot) {
  auto* place = static_cast<uint64_t*>(pointer_in(slot));
  const uint64_t content = *place;
  if (api.delete_slot != nullptr) {
    api.delete_slot(place);
  } else {
    delete place;
  }
  return content;
}

// The other bytes of a bool's slot are arbitrary.
bool flag_in(uint64_t slot) { return (slot & 0xff) != 0; }

void bind_stable_functions(void* library) {
  find_symbol(library, "torch_library_impl", api.library_impl);
  find_symbol(library, "aoti_torch_library_init_impl", api.library_init);
  find_symbol(library, "aoti_torch_delete_library_object", api.delete_library);
  find_symbol(library, "torch_list_size", api.list_size);
  find_symbol(library, "torch_list_get_item", api.list_item);
  find_symbol(library, "torch_delete_list", api.delete_list);
  find_symbol(library, "aoti_torch_new_uninitialized_tensor", api.new_undefined);
  find_symbol(library, "aoti_torch_delete_tensor_object", api.delete_tensor);
  find_symbol(library, "aoti_torch_is_defined", api.is_defined);
  find_symbol(library, "aoti_torch_get_dim", api.rank);
  find_symbol(library, "aoti_torch_get_sizes", api.sizes);
  find_symbol(library, "aoti_torch_get_strides", api.strides);
  find_symbol(library, "aoti_torch_get_dtype", api.dtype);
  find_symbol(library, "aoti_torch_get_device_type", api.device_type);
  find_symbol(library, "aoti_torch_get_device_index", api.device_index);
  find_symbol(library, "aoti_torch_get_data_ptr", api.data);
  find_symbol(library, "aoti_torch__reinterpret_tensor", api.reinterpret);
  find_symbol(library, "aoti_torch_copy_", api.copy);
  find_symbol(library, "aoti_torch_zero_", api.zero);
  find_symbol(library, "torch_get_num_threads", api.thread_count);
  find_symbol(library, "aoti_torch_scalar_to_tensor_int64", api.tensor_of_integer);
  api.delete_slot = reinterpret_cast<decltype(api.delete_slot)>(::dlsym(library, "torch_delete_stable_ivalue"));
}

void bind_cpp_functions(void* library) {
  find_symbol(library, "_ZN2at6native11convolutionERKNS_6TensorES3_RKSt8optionalIS1_EN3c108ArrayRefIlEESA_SA_bSA_l",
              api.convolution);
  find_symbol(library,
              "_ZN2at6native20convolution_backwardERKNS_6TensorES3_S3_N3c1016OptionalArrayRefIlEENS4_8ArrayRefIlEES8_"
              "S8_bS8_lSt5arrayIbLm3EE",
              api.backward);
  find_symbol(library,
              "_ZN2at4_ops13empty_strided4callEN3c108ArrayRefINS2_6SymIntEEES5_St8optionalINS2_10ScalarTypeEES6_INS2_"
              "6LayoutEES6_INS2_6DeviceEES6_IbE",
              api.empty);
  find_symbol(
      library,
      "_ZN2at4_ops15sum_dim_IntList4callERKNS_6TensorEN3c1016OptionalArrayRefIlEEbSt8optionalINS5_10ScalarTypeEE",
      api.sum);
  find_symbol(library, "_ZN2at4_ops11add__Tensor4callERNS_6TensorERKS2_RKN3c106ScalarE", api.add);
  find_symbol(library, "_ZN2at4_ops19_local_scalar_dense4callERKNS_6TensorE", api.scalar_of);
  find_symbol(library, "_ZN5torch3jit6tracer15getTracingStateEv", api.tracing_state);
  find_symbol(library, "_ZN2at13globalContextEv", api.context);
  find_symbol(library, "_ZNK2at7Context16float32PrecisionENS_14Float32BackendENS_9Float32OpE", api.precision);
  find_symbol(library, "_ZNK2at7Context16userEnabledCuDNNEv", api.uses_cudnn);
  find_symbol(library, "_ZNK2at7Context17userEnabledMkldnnEv", api.uses_mkldnn);
  find_symbol(library, "_ZNK2at7Context18deterministicCuDNNEv", api.deterministic_cudnn);
  find_symbol(library, "_ZNK2at7Context19deterministicMkldnnEv", api.deterministic_mkldnn);
  find_symbol(library, "_ZNK2at7Context23deterministicAlgorithmsEv", api.deterministic);
  find_symbol(library, "FLAGS_caffe2_log_level", api.log_level);
}

void bind_cuda_functions(void* library) {
  find_symbol(library, "aoti_torch_get_current_cuda_stream", api.stream);
  find_symbol(library,
              "_ZN2at4cuda20convolution_backwardERKNS_6TensorES3_S3_N3c1016OptionalArrayRefIlEENS4_8ArrayRefIlEES8_S8_"
              "bS8_lSt5arrayIbLm3EE",
              api.backward_on_gpu);
}

}  // namespace

void bind() {
  void* library = ::dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) throw Error("its library libtorch_cpu.so is not loaded");
  if (::dlsym(library, "torch_library_impl") == nullptr) throw Error("that takes PyTorch 2.10 or later");
  bind_stable_functions(library);
  bind_cpp_functions(library);
  if (void* cuda = ::dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD)) bind_cuda_functions(cuda);
  void* one = nullptr;
  require_success(api.tensor_of_integer(1, &one));
  api.one = api.scalar_of(Tensor(one).handle());
}

std::filesystem::path packages_folder() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(api.context), &library);
  return std::filesystem::path(library.dli_fname).lexically_normal().parent_path().parent_path().parent_path();
}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  std::swap(handle_, other.handle_);
  return *this;
}

Tensor::~Tensor() {
  if (handle_ != nullptr) api.delete_tensor(handle_);
}

Tensor Tensor::empty(Sizes sizes, Sizes strides, int32_t dtype, Device device) {
  const RawDevice place{static_cast<int8_t>(device.type), static_cast<int8_t>(device.index)};
  return adopt(api.empty(sizes, strides, static_cast<int8_t>(dtype), std::nullopt, place, std::nullopt));
}

void* Tensor::release() {
  if (handle_ == nullptr) require_success(api.new_undefined(&handle_));
  return std::exchange(handle_, nullptr);
}

Sizes Tensor::sizes() const { return {get(api.sizes, handle_), static_cast<size_t>(get(api.rank, handle_))}; }
Sizes Tensor::strides() const { return {get(api.strides, handle_), static_cast<size_t>(get(api.rank, handle_))}; }
int32_t Tensor::dtype() const { return get(api.dtype, handle_); }
Device Tensor::device() const { return {get(api.device_type, handle_), get(api.device_index, handle_)}; }
void* Tensor::data() const { return get(api.data, handle_); }

Tensor Tensor::view(Sizes sizes, Sizes strides, int64_t offset) const {
  void* viewed = nullptr;
  require_success(api.reinterpret(handle_, std::ssize(sizes), sizes.data(), strides.data(), offset, &viewed));
  return Tensor(viewed);
}

Tensor Tensor::sum(Sizes dimensions) const {
  return adopt(api.sum(handle_, RawList(dimensions), false, static_cast<int8_t>(dtype())));
}

void Tensor::copy_from(const Tensor& source) const { require_success(api.copy(handle_, source.handle_, 0)); }
void Tensor::set_to_zero() const { require_success(api.zero(handle_)); }
void Tensor::add(const Tensor& other) const { api.add(handle_, other.handle_, api.one); }

Call::Call(const uint64_t* stack, bool is_backward) : backward(is_backward) {
  if (backward) grad_output = Tensor(pointer_in(*stack++));
  input = Tensor(pointer_in(*stack++));
  weight = Tensor(pointer_in(*stack++));
  if (const uint64_t optional = *stack++; optional != 0 && backward) {
    has_bias_sizes = true;
    bias_sizes = take_list(take_optional(optional));
  } else if (optional != 0) {
    bias = if_defined(Tensor(pointer_in(take_optional(optional))));
  }
  stride = take_list(*stack++);
  padding = take_list(*stack++);
  dilation = take_list(*stack++);
  transposed = flag_in(*stack++);
  output_padding = take_list(*stack++);
  groups = static_cast<int64_t>(*stack++);
  if (!backward) return;
  const std::vector<int64_t> wanted = take_list(*stack);
  for (size_t i = 0; i < mask.size(); ++i) mask[i] = i < wanted.size() && flag_in(static_cast<uint64_t>(wanted[i]));
}

Results Call::stock(Mask wanted) const {
  const Sizes steps = stride, pads = padding, gaps = dilation, extra = output_padding;
  if (!backward) {
    const auto added = bias ? std::optional(*static_cast<void**>(bias.handle())) : std::nullopt;
    return {
        adopt(api.convolution(input.handle(), weight.handle(), added, steps, pads, gaps, transposed, extra, groups))};
  }
  const OptionalList sizes = has_bias_sizes ? OptionalList(Sizes(bias_sizes)) : std::nullopt;
  const auto is_on_gpu = [](const Tensor& tensor) { return tensor.device().type == kCuda; };
  const bool on_gpu = is_on_gpu(grad_output) || is_on_gpu(input) || is_on_gpu(weight);
  const auto kernel = on_gpu ? api.backward_on_gpu : api.backward;
  const auto [x, w, b] = kernel(grad_output.handle(), input.handle(), weight.handle(), sizes, steps, pads, gaps,
                                transposed, extra, groups, wanted);
  return {adopt(x), adopt(w), adopt(b)};
}

Flags flags_for(Device device) {
  void* context = api.context();
  const bool cudnn = api.uses_cudnn(context);
  const bool on_gpu = device.type == kCuda;
  // Without cuDNN, a convolution is a matrix product.
  const int precision = on_gpu ? api.precision(context, kCudaBackend, cudnn ? kConvOp : kMatmulOp)
                               : api.precision(context, kMkldnnBackend, kConvOp);
  return {precision == kTf32Precision,
          api.deterministic(context) || (on_gpu ? api.deterministic_cudnn : api.deterministic_mkldnn)(context),
          on_gpu ? cudnn : api.uses_mkldnn(context), on_gpu ? 0 : thread_count()};
}

bool is_tracing() { return *api.tracing_state() != nullptr; }

int thread_count() {
  uint32_t count = 1;
  require_success(api.thread_count(&count));
  return static_cast<int>(count);
}

void* current_stream(int32_t cuda_index) {
  void* stream = nullptr;
  require_success(api.stream(cuda_index, &stream));
  return stream;
}

void override_kernels(BoxedKernel forward, BoxedKernel backward) {
  // PyTorch would warn that the backward pass already has a CUDA kernel, which is the one that we fall back to.
  constexpr int kErrorsOnly = 2;
  const int log_level = std::exchange(*api.log_level, kErrorsOnly);
  for (const std::string key : {"CPU", "CUDA"}) {
    if (key == "CUDA" && api.stream == nullptr) continue;
    void*& library = api.registrations.emplace_back();
    require_success(api.library_init("aten", key.c_str(), "convrig", 0, &library));
    require_success(api.library_impl(library, "convolution", forward, kStableVersion));
    require_success(api.library_impl(library, "convolution_backward", backward, kStableVersion));
  }
  *api.log_level = log_level;
}

void restore_kernels() {
  for (void* library : std::exchange(api.registrations, {})) api.delete_library(library);
}

}  // namespace convrig::dispatch::torch

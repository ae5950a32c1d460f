#include "runtime/dispatch/kernel.h"

#include <map>

#include "core/lowering.h"
#include "support/hash.h"
#include "support/paths.h"
#include "support/process/python.h"

namespace convrig::dispatch {
namespace {

// What PyTorch's allocator gives on the CPU.
constexpr int64_t kPythonAlignment = 64;

Problem as_the_kernel_takes_it(const plan::Decision& decision) {
  Problem problem = decision.entry.problem;
  problem.epilogue.bias = decision.kernel->takes_bias;
  problem = lowered(problem);
  problem.dtype = decision.kernel->dtype;
  problem.set_layouts(decision.kernel->layout);
  return with_symmetric_pad(problem).value_or(problem);
}

void require_unchanged(const plan::KernelChoice& choice) {
  if (!choice.plugin.empty() && file_hash(choice.plugin) != choice.plugin_hash)
    throw Error("{} has changed since it was tuned; tune again", choice.plugin);
}

int64_t address_of(const torch::Tensor& tensor) { return reinterpret_cast<intptr_t>(tensor.data()); }

}  // namespace

std::array<int64_t, 5> dense_strides(torch::Sizes sizes, Layout layout) {
  std::array<int64_t, 5> strides{};
  const bool channels_last = layout == Layout::nhwc && sizes.size() > 1;
  int64_t stride = 1;
  const auto place = [&](size_t i) { strides[i] = std::exchange(stride, stride * sizes[i]); };
  if (channels_last) place(1);
  for (size_t i = sizes.size(); i-- > 0;) {
    if (i != 1 || !channels_last) place(i);
  }
  return strides;
}

Kernel::Backend& Kernel::open_backend(const plan::KernelChoice& choice, const Device& device) {
  // Back ends stay open for good, since a CUDA graph may replay their kernels at any time.
  static auto& opened = *new std::map<std::tuple<std::string, std::string, torch::Device>, std::unique_ptr<Backend>>;
  const std::string path = choice.plugin.empty() ? module_path(choice.backend) : choice.plugin;
  std::unique_ptr<Backend>& backend = opened[{path, choice.plugin_hash, device.id()}];
  if (!backend) {
    require_unchanged(choice);
    const bool on_gpu = device.id().type == torch::kCuda;
    loader::Target target{.kind = on_gpu ? CONVRIG_CUDA : CONVRIG_CPU, .index = on_gpu ? device.id().index : 0};
    if (!on_gpu) target.device.details["threads"] = std::to_string(torch::thread_count());
    const auto wanted = choice.traits().library;
    const std::string library = wanted != nullptr ? loader::cuda_libraries_in({torch::packages_folder()}).*wanted : "";
    const Device::Scope scope(device);
    backend = std::make_unique<Backend>(path, target, library);
  }
  if (const std::string& library = backend->plugin.setup().library; library != choice.library)
    throw Error("they were tuned with {}, and here is {}; tune again", in_quotes(choice.library), library);
  return *backend;
}

Kernel::Kernel(const plan::Decision& decision, const Device& device)
    : choice_(*decision.kernel),
      traits_(choice_.traits()),
      device_(device),
      backend_(process::is_python_file(decision.kernel->plugin) ? nullptr : &open_backend(*decision.kernel, device)),
      problem_(as_the_kernel_takes_it(decision)),
      transposed_(decision.entry.problem.transposed),
      dtype_(problem_.dtype == Dtype::f16    ? torch::kHalf
             : problem_.dtype == Dtype::bf16 ? torch::kBFloat16
                                             : torch::kFloat),
      alignment_(backend_ == nullptr ? kPythonAlignment : traits_.alignment) {
  if (backend_ == nullptr) {
    require_unchanged(*decision.kernel);
    python_.emplace(decision);
    return;
  }
  const Device::Scope scope(device);
  const std::lock_guard lock(backend_->launching);
  workspace_ = idle_.emplace_back(backend_->plugin.build_named(problem_, choice_.name)).workspace;
}

void Kernel::launch(const Operands& operands, void* workspace) const {
  const Device::Scope scope(device_);
  const loader::Plugin& plugin = backend_->plugin;
  std::unique_lock lock(backend_->launching);
  if (!traits_.launches_in_parallel) return plugin.launch(idle_.front(), operands, workspace, device_.stream());
  // A launch on the CPU lasts as long as the work, so the program's other threads must not wait for it.
  if (idle_.empty()) idle_.push_back(plugin.build_named(problem_, choice_.name));
  loader::Plugin::Kernel built = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  plugin.launch(built, operands, workspace, device_.stream());
  lock.lock();
  idle_.push_back(std::move(built));
}

bool Kernel::suits(const torch::Tensor& tensor) const {
  const torch::Sizes sizes = tensor.sizes();
  const torch::Sizes strides = tensor.strides();
  const auto wanted = dense_strides(sizes, problem_.layout);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] != 1 && strides[i] != wanted[i]) return false;
  }
  return tensor.dtype() == dtype_ && address_of(tensor) % alignment_ == 0;
}

torch::Tensor Kernel::allocate(torch::Sizes sizes, int32_t dtype, Layout layout) const {
  const auto all_strides = dense_strides(sizes, layout);
  const torch::Sizes strides(all_strides.data(), sizes.size());
  torch::Tensor plain = torch::Tensor::empty(sizes, strides, dtype, device_.id());
  if (address_of(plain) % alignment_ == 0) return plain;
  plain = {};
  const int64_t element = dtype == torch::kByte ? 1 : element_bytes(problem_.dtype);
  const std::array size{sizes[0] * strides[0] + alignment_ / element};
  const torch::Tensor larger = torch::Tensor::empty(size, std::array<int64_t, 1>{1}, dtype, device_.id());
  return larger.view(sizes, strides, (alignment_ - address_of(larger) % alignment_) % alignment_ / element);
}

void Kernel::conform(torch::Tensor& input) const {
  if (input.dtype() != dtype_ || suits(input)) return;
  torch::Tensor copy = allocate(input.sizes(), dtype_, problem_.layout);
  copy.copy_from(input);
  input = std::move(copy);
}

void Kernel::run(const torch::Tensor& input, const torch::Tensor& weight, const torch::Tensor& output,
                 const torch::Tensor& bias) const {
  const torch::Tensor* given[] = {transposed_ ? &output : &input, &weight, transposed_ ? &input : &output, &bias};
  const auto is_result = [&](Role role) {
    return role == result_role(problem_.dir) || (role == kBias && problem_.dir == Direction::bwd_weight);
  };
  torch::Tensor copies[std::size(given)];
  const torch::Tensor* used[std::size(given)] = {};
  Operands operands;
  for (const Role role : {kX, kW, kY, kBias}) {
    const torch::Tensor& tensor = *given[role];
    if (role == kBias && (!takes_bias() || (python_ && !tensor))) break;
    if (!tensor) {
      copies[role] = allocate(output.sizes().subspan(1, 1), dtype_, problem_.layout);
      if (!is_result(role)) copies[role].set_to_zero();
    } else if (!suits(tensor)) {
      copies[role] = allocate(tensor.sizes(), dtype_, problem_.layout);
      if (!is_result(role)) copies[role].copy_from(tensor);
    }
    used[role] = copies[role] ? &copies[role] : &tensor;
    operands[role].data = used[role]->data();
  }
  // Taken anew on each call: the allocator then orders its reuse by stream, and knows a CUDA graph's pool.
  const torch::Tensor workspace =
      workspace_ > 0 ? allocate(std::array{workspace_}, torch::kByte, Layout::nchw) : torch::Tensor();
  if (python_) {
    python_->run({used[transposed_ ? kY : kX], used[kW], used[transposed_ ? kX : kY], used[kBias]});
  } else {
    launch(operands, workspace ? workspace.data() : nullptr);
  }
  for (const Role role : {kX, kW, kY, kBias}) {
    if (is_result(role) && copies[role] && *given[role]) given[role]->copy_from(copies[role]);
  }
}

}  // namespace convrig::dispatch

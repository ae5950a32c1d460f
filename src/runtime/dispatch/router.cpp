#include "runtime/dispatch/router.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "support/hash.h"
#include "support/host.h"
#include "support/process/descriptor.h"
#include "workloads/formats/pytorch/operation.h"

namespace convrig::dispatch {
namespace {

constexpr int kCheckedCalls = 3;
// Where shapes never repeat, the table must not grow without end.
constexpr size_t kMostRoutes = 30'000;

// Everything that PyTorch's checks, its choice of strides and our choice of kernel depend on.
void write_key(const torch::Call& call, torch::Flags flags, std::string& key) {
  const auto add = [&](torch::Sizes values) {
    key += static_cast<char>(values.size());
    key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  };
  key.clear();
  add(std::to_array<int64_t>({call.backward, call.transposed, call.groups, call.mask[0], call.mask[1], call.mask[2],
                              flags.tf32, flags.deterministic, flags.uses_library, flags.threads}));
  for (const auto* list : {&call.stride, &call.padding, &call.dilation, &call.output_padding}) add(*list);
  for (const torch::Tensor* tensor : {&call.input, &call.weight, call.backward ? &call.grad_output : &call.bias}) {
    if (!*tensor) continue;
    const torch::Device device = tensor->device();
    add(std::to_array<int64_t>({tensor->dtype(), device.type, device.index}));
    add(tensor->sizes());
    add(tensor->strides());
  }
}

formats::pytorch::Argument argument_of(const torch::Tensor& tensor) {
  static const std::map<int32_t, std::string> kDtypes = {
      {torch::kFloat, "float32"}, {torch::kHalf, "float16"}, {torch::kBFloat16, "bfloat16"}};
  if (!kDtypes.contains(tensor.dtype())) throw Refusal("only f32, f16 and bf16 tensors are routed");
  const torch::Sizes sizes = tensor.sizes();
  const torch::Sizes strides = tensor.strides();
  return {kDtypes.at(tensor.dtype()), {sizes.begin(), sizes.end()}, {strides.begin(), strides.end()}};
}

// By the same reading as a capture's. Throws a Refusal.
Problem layer_of(const torch::Call& call) {
  const formats::pytorch::NamedArguments arguments = {{"input", argument_of(call.input)},
                                                      {"weight", argument_of(call.weight)},
                                                      {"stride", {.values = call.stride}},
                                                      {"padding", {.values = call.padding}},
                                                      {"dilation", {.values = call.dilation}},
                                                      {"output_padding", {.values = call.output_padding}},
                                                      {"transposed", {.values = {call.transposed}}},
                                                      {"groups", {.values = {call.groups}}}};
  Problem layer = formats::pytorch::call_of("aten::convolution", arguments).layer;
  // PyTorch's own kernels let some of these pass.
  for (const torch::Tensor* tensor : {&call.weight, &call.grad_output, &call.bias}) {
    if (*tensor && (tensor->dtype() != call.input.dtype() || tensor->device() != call.input.device()))
      throw Refusal("their tensors differ in type or device");
  }
  std::vector<int64_t> output = layer.outputs();
  output.insert(output.begin(), {layer.n, layer.k});
  if (call.backward && !std::ranges::equal(call.grad_output.sizes(), output))
    throw Refusal("the gradient does not have the output's shape");
  return layer;
}

const Device& device_of(torch::Device id) {
  static auto& devices = *new std::map<torch::Device, Device>;
  return devices.try_emplace(id, id).first->second;
}

// One process compiles a kernel, and those that waited then find it in the cache. Without a cache they need not wait.
process::Descriptor lock_among_processes(const std::filesystem::path& folder, const plan::Decision& decision) {
  std::error_code ignored;
  std::filesystem::create_directories(cache_folder(), ignored);
  if (::access(cache_folder().c_str(), W_OK) != 0) return {};
  const std::filesystem::path path = folder / fmt::format("{:x}.lock", hash_of(describe(decision.entry.problem)));
  process::Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  ::flock(file.number(), LOCK_EX);
  return file;
}

}  // namespace

Router::Router(plan::Plan plan, const std::filesystem::path& folder, bool check, Messages::Sink sink)
    : plan_(std::move(plan)),
      folder_(folder),
      checks_(check ? kCheckedCalls : 0),
      tally_(folder),
      messages_(std::move(sink)) {}

torch::Results Router::serve(torch::Call& call) {
  Route* route = route_for(call);
  return route != nullptr ? route->serve(call) : call.stock(call.mask);
}

Route* Router::route_for(const torch::Call& call) {
  thread_local std::string key;
  try {
    const torch::Flags flags = torch::flags_for(call.input.device());
    write_key(call, flags, key);
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = routes_.find(key); found != routes_.end()) return found->second.get();
    }
    const std::lock_guard lock(mutex_);
    if (routes_.size() == kMostRoutes) throw Error("the program has more than {} shapes", kMostRoutes);
    if (!routes_.contains(key)) routes_.emplace(key, make_route(call, flags));
    return routes_.at(key).get();
  } catch (const Error& error) {
    ++tally_.counter(plan::Fate::fell_back, error.what());
    return nullptr;
  }
}

std::unique_ptr<Route> Router::make_route(const torch::Call& call, torch::Flags flags) {
  const Device& device = device_of(call.input.device());
  if (device.is_capturing_a_graph()) throw Error("they were first met while a CUDA graph was being captured");
  std::vector<Pass> passes;
  try {
    Problem problem = layer_of(call);
    if (problem.dtype == Dtype::f32 && flags.tf32 && device.has_tf32()) problem.dtype = Dtype::tf32;
    for (const size_t result : {0, 1}) {
      if (!call.mask[result]) continue;
      problem.dir = !call.backward ? Direction::fwd : result == 0 ? Direction::bwd_data : Direction::bwd_weight;
      passes.emplace_back(make_pass(problem, device, flags)).result = result;
    }
  } catch (const Refusal& refusal) {
    passes = {{.counter = &tally_.counter(plan::Fate::fell_back, refusal.what())}};
  }
  return std::make_unique<Route>(std::move(passes), &device, checks_, tally_, messages_);
}

Pass Router::make_pass(const Problem& problem, const Device& device, torch::Flags flags) {
  using plan::Fate;
  const plan::Decision* decision = plan_.find(problem, device.name());
  if (decision == nullptr) {
    const auto is_here = [&](const plan::Decision& other) { return other.device == device.name(); };
    if (!plan_.decisions.empty() && std::ranges::none_of(plan_.decisions, is_here)) {
      messages_.warn(fmt::format("the plan was tuned on {}, so it is not used on {}",
                                 in_quotes(plan_.decisions.front().device), device.name()));
    }
    return {.counter = &tally_.counter(Fate::missed, describe(problem))};
  }
  if (!decision->kernel) return {.counter = &tally_.counter(Fate::kept, "")};
  const std::string objection = plan::why_not_allowed(*decision->kernel, {flags.deterministic, !flags.uses_library});
  if (!objection.empty()) return {.counter = &tally_.counter(Fate::fell_back, objection)};
  try {
    const Kernel& kernel = kernel_for(*decision, device, flags.threads);
    return {.counter = &tally_.counter(Fate::routed, ""), .kernel = &kernel, .decision = decision};
  } catch (const std::exception& error) {
    const std::string cause = fmt::format("kernels of {} are not used: {}", decision->kernel->backend, error.what());
    messages_.warn(cause);
    return {.counter = &tally_.counter(Fate::fell_back, cause)};
  }
}

const Kernel& Router::kernel_for(const plan::Decision& decision, const Device& device, int threads) {
  const process::Descriptor lock =
      decision.kernel->traits().may_compile ? lock_among_processes(folder_, decision) : process::Descriptor();
  return kernels_.try_emplace({&decision, device.id(), threads}, decision, device).first->second;
}

}  // namespace convrig::dispatch

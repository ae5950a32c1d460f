#include "runtime/dispatch/route.h"

#include <numeric>

#include "runtime/dispatch/difference.h"

namespace convrig::dispatch {
namespace {

constexpr size_t kWeightGradient = 1;
constexpr size_t kBiasGradient = 2;

// After a kernel that takes no bias, that has a pass of its own in each direction, as it does after cuDNN.
void add_bias(const torch::Tensor& output, const torch::Tensor& bias) {
  const size_t rank = output.sizes().size();
  const int64_t sizes[] = {1, bias.sizes()[0], 1, 1, 1};
  const int64_t strides[] = {0, bias.strides()[0], 0, 0, 0};
  output.add(bias.view({sizes, rank}, {strides, rank}, 0));
}

torch::Tensor bias_gradient(const torch::Tensor& grad_output) {
  constexpr int64_t kAllButChannels[] = {0, 2, 3, 4};
  return grad_output.sum({kAllButChannels, grad_output.sizes().size() - 1});
}

double element_count(const torch::Tensor& tensor) {
  const torch::Sizes sizes = tensor.sizes();
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<double>());
}

Terms terms_of(const torch::Call& call, const Problem& problem, const torch::Tensor& result) {
  return {flops(problem) / 2 / element_count(result),
          {problem.dir == Direction::bwd_data ? &call.grad_output : &call.input,
           problem.dir == Direction::bwd_weight ? &call.grad_output : &call.weight}};
}

}  // namespace

std::string describe_layer(const plan::Decision& decision) {
  const Entry& entry = decision.entry;
  return entry.name.empty() ? describe(entry.problem) : fmt::format("{} ({})", entry.name, describe(entry.problem));
}

Route::Route(std::vector<Pass> passes, const Device* device, int checks, plan::Tally& tally, Messages& messages)
    : passes_(std::move(passes)), device_(device), tally_(tally), messages_(messages), checks_left_(checks) {
  for (const Pass& pass : passes_) {
    if (pass.kernel == nullptr) continue;
    has_kernels_ = true;
    may_be_captured_ = may_be_captured_ && pass.kernel->may_be_captured();
  }
}

torch::Results Route::serve(torch::Call& call) {
  const bool needs_stock = !has_learnt_ || checks_left_ > 0;
  if (!has_kernels_) {
    count();
  } else if (has_failed_) {
    count_fallback("their kernel had failed");
  } else if (torch::is_tracing()) {
    count_fallback("torch.jit.trace records only PyTorch's own kernels");
  } else if ((needs_stock || !may_be_captured_) && device_->is_capturing_a_graph()) {
    count_fallback("a CUDA graph was being captured, and their kernel was not ready for that");
  } else if (needs_stock) {
    return serve_beside_stock(call);
  } else {
    try {
      torch::Results results = serve_alone(call);
      count();
      return results;
    } catch (const std::exception& error) {
      fall_back_from(error);
    }
  }
  return call.stock(call.mask);
}

// PyTorch's own kernel goes first: it checks the arguments, and shows which strides the results must have.
torch::Results Route::serve_beside_stock(torch::Call& call) {
  torch::Results stock = call.stock(call.mask);
  std::call_once(learning_, [&] {
    for (size_t i = 0; i < stock.size(); ++i) {
      if (!stock[i]) continue;
      sizes_[i].assign(stock[i].sizes().begin(), stock[i].sizes().end());
      strides_[i].assign(stock[i].strides().begin(), stock[i].strides().end());
    }
  });
  const bool is_checked = checks_left_ > 0;
  if (!is_checked) stock = {};  // So that the two never take memory at once.
  try {
    torch::Results results = serve_alone(call);
    if (is_checked && !agrees(call, results, stock)) return stock;
    if (is_checked) --checks_left_;
    has_learnt_ = true;
    count();
    return results;
  } catch (const std::exception& error) {
    fall_back_from(error);
  }
  return is_checked ? std::move(stock) : call.stock(call.mask);
}

torch::Results Route::serve_alone(torch::Call& call) const {
  torch::Mask left = call.mask;
  for (const Pass& pass : passes_) left[pass.result] = pass.kernel == nullptr;
  if (passes_.size() > 1) (left[0] ? passes_[1] : passes_[0]).kernel->conform(call.grad_output);
  // On the CPU, PyTorch makes the bias's gradient only together with the weight's.
  const bool sums_bias = left[kBiasGradient] && !left[kWeightGradient];
  if (sums_bias) left[kBiasGradient] = false;
  torch::Results results = left != torch::Mask{} ? call.stock(left) : torch::Results{};
  for (const Pass& pass : passes_) {
    if (pass.kernel != nullptr) compute(pass, call, results);
  }
  if (sums_bias && !results[kBiasGradient]) results[kBiasGradient] = bias_gradient(call.grad_output);
  return results;
}

void Route::compute(const Pass& pass, const torch::Call& call, torch::Results& results) const {
  const auto allocate = [&](size_t i) -> const torch::Tensor& {
    return results[i] = torch::Tensor::empty(sizes_[i], strides_[i], call.input.dtype(), device_->id());
  };
  const Kernel& kernel = *pass.kernel;
  const torch::Tensor& result = allocate(pass.result);
  if (!call.backward) {
    kernel.run(call.input, call.weight, result, call.bias);
    if (call.bias && !kernel.takes_bias()) add_bias(result, call.bias);
  } else if (pass.result == kWeightGradient) {
    if (kernel.takes_bias() && call.mask[kBiasGradient]) allocate(kBiasGradient);
    kernel.run(call.input, result, call.grad_output, results[kBiasGradient]);
  } else {
    kernel.run(result, call.weight, call.grad_output, {});
  }
}

bool Route::agrees(const torch::Call& call, const torch::Results& routed, const torch::Results& stock) {
  bool all_agree = true;
  for (const Pass& pass : passes_) {
    if (pass.kernel == nullptr) continue;
    const Problem& problem = pass.decision->entry.problem;
    const torch::Tensor& result = routed[pass.result];
    std::string how = difference(result, stock[pass.result], problem.dtype, terms_of(call, problem, result));
    if (how.empty() && pass.result == kWeightGradient && pass.kernel->takes_bias() && routed[kBiasGradient]) {
      const Terms terms{element_count(call.grad_output) / element_count(routed[kBiasGradient]), {&call.grad_output}};
      how = difference(routed[kBiasGradient], stock[kBiasGradient], problem.dtype, terms);
    }
    if (how.empty()) continue;
    const plan::KernelChoice& kernel = *pass.decision->kernel;
    ++tally_.counter(plan::Fate::differed, fmt::format("{} with {} {}: {}", describe_layer(*pass.decision),
                                                       kernel.backend, kernel.name, how));
    all_agree = false;
    has_failed_ = true;
  }
  return all_agree;
}

void Route::count() const {
  for (const Pass& pass : passes_) pass.counter->fetch_add(1, std::memory_order_relaxed);
}

void Route::count_fallback(const std::string& cause) const {
  for (const Pass& pass : passes_)
    ++(pass.kernel != nullptr ? tally_.counter(plan::Fate::fell_back, cause) : *pass.counter);
}

void Route::fall_back_from(const std::exception& error) {
  // PyTorch's C interface does not say why a call failed. Its own kernel may need less memory, and if not, its error is
  // the one that the program expects.
  if (dynamic_cast<const KernelFailure*>(&error) == nullptr)
    return count_fallback("another call failed, or memory was short");
  const std::string cause = error.what();
  has_failed_ = true;
  messages_.warn("a kernel of the plan failed, so PyTorch's runs in its place: " + cause);
  count_fallback("their kernel failed: " + cause);
}

}  // namespace convrig::dispatch

#include "backends/onednn/kernel.h"

#include "backends/support.h"

namespace convrig::backends::onednn {
namespace {

// Without VNNI, oneDNN halves an i8 filter as it reorders it, so that 16-bit partial sums cannot saturate.
bool halves_the_filter(const dnnl::memory::desc& plain, const dnnl::memory::desc& wanted, const dnnl::engine& engine) {
  constexpr int8_t kWeight = 2;
  std::vector<int8_t> weights(plain.get_size(), kWeight);
  dnnl::memory from(plain, engine, weights.data());
  dnnl::memory to(wanted, engine);
  dnnl::stream stream(engine);
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
  return *static_cast<const int8_t*>(to.get_data_handle()) != kWeight;
}

// The GEMM behind a transposed i8 layer takes the filter as it is, so without VNNI its 16-bit partial sums do saturate.
bool saturates(const convrig_problem& problem, const Implementation& implementation) {
  using Isa = dnnl::cpu_isa;
  const Isa isa = dnnl::get_effective_cpu_isa();
  return problem.direction == CONVRIG_BWD_DATA && implementation.name.find("gemm") != std::string::npos &&
         (isa == Isa::sse41 || isa == Isa::avx || isa == Isa::avx2 || isa == Isa::avx512_core);
}

}  // namespace

Kernel::Kernel(const convrig_problem& problem, const Implementation& implementation, const dnnl::engine& engine)
    : stream_(engine) {
  // By direction: the names of x, w and y, and which of them is the result.
  constexpr int kArguments[3][3] = {{DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
                                    {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST},
                                    {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}};
  constexpr size_t kResults[] = {2, 0, 1};

  Step convolution{dnnl::primitive(implementation.description.get()), {}};
  convolution.arguments[DNNL_ARG_SCRATCHPAD] = in_workspace(implementation.scratchpad, engine);
  std::vector<Step> afterwards;
  const Descriptions plain = plain_descriptions(problem);
  if (problem.dtype == CONVRIG_I8 && halves_the_filter(plain[1], implementation.tensors[1], engine)) {
    throw Failure(CONVRIG_UNSUPPORTED, "it halves the weights, and so loses their lowest bit, by design");
  }
  if (problem.dtype == CONVRIG_I8 && saturates(problem, implementation)) {
    throw Failure(CONVRIG_UNSUPPORTED, "without VNNI its partial sums saturate at 16 bits, by design");
  }
  for (size_t i = 0; i < plain.size(); ++i) {
    dnnl::memory& used = convolution.arguments[kArguments[problem.direction][i]];
    used = plain_[i] = dnnl::memory(plain[i], engine, DNNL_MEMORY_NONE);
    if (implementation.tensors[i] == plain[i]) continue;
    used = in_workspace(implementation.tensors[i], engine);
    const bool is_result = i == kResults[problem.direction];
    const dnnl::memory& from = is_result ? used : plain_[i];
    const dnnl::memory& to = is_result ? plain_[i] : used;
    (is_result ? afterwards : steps_).push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }
  if (problem.bias != CONVRIG_NO_BIAS) {
    bias_ = dnnl::memory(bias_description(problem), engine, DNNL_MEMORY_NONE);
    convolution.arguments[problem.direction == CONVRIG_FWD ? DNNL_ARG_BIAS : DNNL_ARG_DIFF_BIAS] = bias_;
  }
  if (problem.residual != 0) {
    // The sum post-op adds what the output's buffer already holds.
    residual_ = dnnl::memory(plain[2], engine, DNNL_MEMORY_NONE);
    const dnnl::memory& output = convolution.arguments[DNNL_ARG_DST];
    steps_.push_back({dnnl::reorder(residual_, output), {{DNNL_ARG_FROM, residual_}, {DNNL_ARG_TO, output}}});
  }
  steps_.push_back(std::move(convolution));
  steps_.insert(steps_.end(), afterwards.begin(), afterwards.end());
}

dnnl::memory Kernel::in_workspace(const dnnl::memory::desc& description, const dnnl::engine& engine) {
  constexpr size_t kAlignment = 4096;
  const size_t offset = (workspace_ + kAlignment - 1) / kAlignment * kAlignment;
  workspace_ = offset + description.get_size();
  return workspace_offsets_.emplace_back(dnnl::memory(description, engine, DNNL_MEMORY_NONE), offset).first;
}

void Kernel::bind(const convrig_buffers& buffers) {
  const std::array wanted{buffers.x, buffers.w, buffers.y, buffers.workspace, buffers.bias, buffers.residual};
  if (wanted == bound_) return;
  for (size_t i = 0; i < plain_.size(); ++i) plain_[i].set_data_handle(wanted[i]);
  if (bias_) bias_.set_data_handle(buffers.bias);
  if (residual_) residual_.set_data_handle(buffers.residual);
  for (const auto& [memory, offset] : workspace_offsets_) {
    memory.set_data_handle(static_cast<char*>(buffers.workspace) + offset);
  }
  bound_ = wanted;
}

void Kernel::launch(const convrig_buffers& buffers) {
  bind(buffers);
  for (const Step& step : steps_) step.primitive.execute(stream_, step.arguments);
  stream_.wait();
}

}  // namespace convrig::backends::onednn

// A direct convolution that takes epilogues, with a fault planted in each of its kernels but the first two.

#include <string_view>
#include <vector>

#include "core/activation.h"
#include "faults.h"

namespace {

constexpr const char* kKernels[] = {"rounds_once",           "rounds_each_step",    "bias_of_next_channel",
                                    "bias_of_first_group",   "bias_for_each_split", "activation_before_residual",
                                    "overwrites_residual",   "errs_in_one_output",  "never_clips_at_6",
                                    "gradient_drops_a_term", "gradient_unwritten"};

convrig_status list(void*, const convrig_problem* p, convrig_listing* listing, convrig_text*) {
  if (p->bias == CONVRIG_NO_BIAS && p->residual == 0 && p->activation == CONVRIG_NO_ACTIVATION)
    return CONVRIG_UNSUPPORTED;
  for (const char* name : kKernels) listing->add(listing, name, nullptr, 0);
  return CONVRIG_OK;
}

// The bare convolution, in f32.
std::vector<float> convolved(convrig_problem p, const convrig_buffers& buffers) {
  const auto widened = [&](const void* data, const convrig_tensor& tensor) {
    std::vector<float> values;
    values.reserve(tensor.elements);
    for (int64_t i = 0; i < tensor.elements; ++i)
      values.push_back(convrig::load_value(data, faults::element_of(p, false), i));
    return values;
  };
  std::vector<float> x = widened(buffers.x, p.x);
  std::vector<float> w = widened(buffers.w, p.w);
  std::vector<float> y = widened(buffers.y, p.y);
  p.dtype = CONVRIG_F32;
  const faults::Job job{p, {sizeof buffers, x.data(), w.data(), y.data()}, faults::Fault::good};
  for (int64_t i = 0; i < faults::result_of(p).elements; ++i) faults::compute(job, i);
  return p.direction == CONVRIG_FWD ? y : p.direction == CONVRIG_BWD_DATA ? x : w;
}

struct Launch {
  const convrig_problem& p;
  const convrig_buffers& buffers;
  std::string_view kernel;
  convrig::ScalarType type = faults::element_of(p, true);
  bool on_x = p.bias == CONVRIG_BIAS_ON_X || p.direction == CONVRIG_BWD_DATA;
  const convrig_tensor& output = on_x ? p.x : p.y;
  int64_t channels = on_x ? p.c : p.k;

  int64_t channel_at(int64_t i) const {
    const int64_t each = channels / p.groups;
    const int64_t group = kernel == "bias_of_first_group" ? 0 : i / output.group_stride % p.groups;
    return (group * each + i / output.channel_stride % each + (kernel == "bias_of_next_channel" ? 1 : 0)) % channels;
  }

  float finished(float value, int64_t i) const {
    const auto step = [&](float v) { return kernel == "rounds_each_step" ? faults::rounded(v, type) : v; };
    const auto activated = [&](float v) {
      if (kernel == "never_clips_at_6" && p.activation == CONVRIG_RELU6) return std::fmax(v, 0.0F);
      return convrig::activate(static_cast<convrig::Activation>(p.activation), p.slope, v);
    };
    const float bias = buffers.bias != nullptr ? convrig::load_value(buffers.bias, type, channel_at(i)) : 0;
    const float residual = buffers.residual != nullptr ? convrig::load_value(buffers.residual, type, i) : 0;
    if (kernel == "errs_in_one_output" && i == 0) {
      value += convrig::load_value(buffers.x, type, 0) * convrig::load_value(buffers.w, type, 0);
    }
    value = step(step(value) + (kernel == "bias_for_each_split" ? 2 * bias : bias));
    if (kernel == "overwrites_residual" && buffers.residual != nullptr)
      convrig::store_value(buffers.residual, type, i, value + residual);
    return kernel == "activation_before_residual" ? activated(value) + residual : activated(step(value + residual));
  }

  void write_bias_gradient() const {
    std::vector<float> sums(static_cast<size_t>(channels));
    for (int64_t i = kernel == "gradient_drops_a_term" ? 1 : 0; i < output.elements; ++i)
      sums[static_cast<size_t>(channel_at(i))] += convrig::load_value(on_x ? buffers.x : buffers.y, type, i);
    for (int64_t i = kernel == "gradient_unwritten" ? 1 : 0; i < channels; ++i)
      convrig::store_value(buffers.bias, type, i, sums[static_cast<size_t>(i)]);
  }
};

convrig_status launch(void*, void* handle, const convrig_problem* p, const convrig_buffers* buffers, convrig_text*) {
  const Launch one{*p, *buffers, kKernels[reinterpret_cast<size_t>(handle)]};
  const bool of_weights = p->direction == CONVRIG_BWD_WEIGHT;
  void* result = of_weights ? buffers->w : one.on_x ? buffers->x : buffers->y;
  int64_t i = 0;
  for (const float sum : convolved(*p, *buffers)) {
    convrig::store_value(result, one.type, i, of_weights ? sum : one.finished(sum, i));
    ++i;
  }
  if (of_weights) one.write_bias_gradient();
  return CONVRIG_OK;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend{
      sizeof kBackend, CONVRIG_PLUGIN_VERSION, "epilogue_faults", CONVRIG_CPU, CONVRIG_EPILOGUES, list, launch};
  return &kBackend;
}

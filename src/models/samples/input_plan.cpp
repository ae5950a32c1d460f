#include "models/samples/input_plan.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

namespace convrig::models {
namespace {

using InputSource = InputPlan::Source;

void plan_given(InputPlan& plan, const TensorMeta& meta) {
  if (std::ssize(*meta.data) != element_count(meta.shape)) {
    throw Refusal("data has {}, which does not fit the shape {}", counted(std::ssize(*meta.data), "value"),
                  describe(meta.shape));
  }
  plan.source = InputSource::given;
  plan.data = *meta.data;
}

// NumPy cuts the fraction from both arguments of randint(min, max + 1).
void plan_integers(InputPlan& plan, const MetaNumber& least, const MetaNumber& most) {
  const auto whole = [](double value) {
    if (!(std::abs(value) < 0x1p63)) throw Refusal("{} is no bound for integers", value);
    return static_cast<int64_t>(value);
  };
  plan.source = InputSource::integers;
  plan.least = least.integer ? *least.integer : whole(least.real);
  plan.most = most.integer ? *most.integer : whole(most.real + 1) - 1;
  if (plan.least > plan.most) throw Refusal("min_val is above max_val");
}

void plan_for_torch(InputPlan& plan, const TensorMeta& meta) {
  if (is_signed_integer(meta.element) && meta.min_val.number && meta.max_val.number) {
    plan_integers(plan, *meta.min_val.number, *meta.max_val.number);
  } else if (meta.data) {
    plan_given(plan, meta);
  } else if (meta.element == ScalarType::boolean) {
    plan.source = InputSource::coin;
  } else {
    plan.mean = meta.mean.real_or(0).value_or(0);
    plan.std = meta.std.real_or(1).value_or(0.1);
    plan.source = plan.std == 0 ? InputSource::constant : InputSource::normal;
    plan.low = meta.min_val.real_or(std::nullopt).value_or(-INFINITY);
    plan.high = meta.max_val.real_or(std::nullopt).value_or(INFINITY);
    plan.tamed = is_floating(meta.element);
  }
}

// For floats of up to 32 bits, NaN counts as None and infinity as the largest value.
std::optional<double> paddle_setting(const MetaSetting& setting, std::optional<double> otherwise, ScalarType element) {
  const std::optional<double> value = setting.real_or(otherwise);
  if (!value || std::isfinite(*value) || !is_floating(element) || element == ScalarType::f64) return value;
  if (std::isnan(*value)) return std::nullopt;
  const double largest = element == ScalarType::f16 ? 65504.0 : element == ScalarType::bf16 ? 0x1.fep127 : FLT_MAX;
  return std::copysign(largest, *value);
}

void plan_for_paddle(InputPlan& plan, const TensorMeta& meta) {
  if (meta.data) return plan_given(plan, meta);
  if (meta.element == ScalarType::boolean) return plan_integers(plan, {0, 0}, {1, 1});
  if (meta.element == ScalarType::i32 || meta.element == ScalarType::i64) {
    return plan_integers(plan, meta.min_val.number.value_or(MetaNumber{0, 0}),
                         meta.max_val.number.value_or(MetaNumber{2, 2}));
  }
  const std::optional<double> mean = paddle_setting(meta.mean, std::nullopt, meta.element);
  const std::optional<double> std = paddle_setting(meta.std, std::nullopt, meta.element);
  plan.low = paddle_setting(meta.min_val, 0, meta.element).value_or(-INFINITY);
  plan.high = paddle_setting(meta.max_val, 2, meta.element).value_or(INFINITY);
  plan.source = mean && std ? InputSource::normal : InputSource::uniform;
  plan.mean = mean.value_or(0);
  plan.std = std.value_or(0);
  if (plan.source == InputSource::uniform && !std::isfinite(plan.high - plan.low)) {
    throw Refusal("without a mean and a std, min_val and max_val must be finite");
  }
}

// PyTorch samples list weights and inputs together, and only their names tell them apart.
bool named_like_a_weight(std::string_view name) {
  const std::string lower = to_lower(name);
  constexpr std::string_view kSigns[] = {"l_self_", "_parameters_", "_buffers_", "weight", "bias", "running_"};
  return std::any_of(std::begin(kSigns), std::end(kSigns),
                     [&](std::string_view sign) { return contains(lower, sign); });
}

// Integers are the signal only in a model with no other, such as one of text. A few of them are sizes.
void narrow_signals(std::vector<InputPlan>& plans) {
  constexpr int64_t kMostSizes = 4;
  const auto is_real_signal = [](const InputPlan& plan) {
    return plan.is_signal && is_floating(plan.element) && element_count(plan.shape) > 1;
  };
  const bool any_real = std::any_of(plans.begin(), plans.end(), is_real_signal);
  for (InputPlan& plan : plans) {
    plan.is_signal = any_real ? is_real_signal(plan) : plan.is_signal && element_count(plan.shape) > kMostSizes;
  }
}

}  // namespace

std::vector<InputPlan> plan_inputs(const Sample& sample) {
  const bool is_torch = sample.framework == Framework::torch;
  std::vector<InputPlan> plans;
  std::map<std::string, size_t> positions;
  const auto add_file = [&](const std::string& text, const char* file, bool holds_inputs) {
    std::vector<TensorMeta> metas = parse_meta_file(text, (sample.path.shown / file).string());
    if (is_torch) {
      std::stable_sort(metas.begin(), metas.end(),
                       [](const TensorMeta& a, const TensorMeta& b) { return a.class_name < b.class_name; });
    }
    for (const TensorMeta& meta : metas) {
      InputPlan plan{.name = meta.name, .element = meta.element, .shape = meta.shape};
      plan.is_signal = holds_inputs || (is_torch && !named_like_a_weight(meta.name));
      try {
        (is_torch ? plan_for_torch : plan_for_paddle)(plan, meta);
      } catch (const Refusal& refusal) {
        throw Refusal("{}: {}", meta.place, refusal.what());
      }
      // As in a Python dict, a repeated name keeps its first place and its last value.
      const size_t position = positions.emplace(meta.name, plans.size()).first->second;
      plans.resize(positions.size());
      plans[position] = std::move(plan);
    }
  };
  add_file(sample.weight_meta, "weight_meta.py", false);
  add_file(sample.input_meta, "input_meta.py", true);
  if (is_torch) {
    std::stable_partition(plans.begin(), plans.end(),
                          [](const InputPlan& plan) { return plan.source == InputSource::integers; });
  }
  narrow_signals(plans);
  return plans;
}

}  // namespace convrig::models

#include "models/samples/input_stream.h"

#include <algorithm>
#include <cmath>

namespace convrig::models {
namespace {

constexpr size_t kPieceElements = size_t{16} << 10;
// GraphNet's constants: it shrinks every spread, and keeps PyTorch's floats within a limit.
constexpr double kSpreadFactor = 0.2;
constexpr double kTamedLimit = 100;
constexpr double kStandInSpread = 0.01;

class InputGenerator {
 public:
  explicit InputGenerator(uint32_t seed) : random_(seed), stand_ins_(seed) {}

  void restore(const NumpyRandom::State& state) { random_ = NumpyRandom(state); }
  bool used_stand_ins() const { return used_stand_ins_; }

  void write(const InputPlan& plan, size_t first, size_t count, char* bytes) {
    const bool exact_integers = plan.source == InputPlan::Source::integers ||
                                (plan.source == InputPlan::Source::given && is_signed_integer(plan.element));
    if (exact_integers) {
      integers_.resize(count);
      for (size_t i = 0; i < count; ++i) {
        integers_[i] = plan.data.empty() ? random_.integer(plan.least, plan.most) : whole(plan.data[first + i]);
      }
      write_values(plan.element, integers_, bytes);
    } else {
      reals_.resize(count);
      fill_reals(plan, first);
      write_values(plan.element, reals_, bytes);
    }
  }

 private:
  static int64_t whole(const MetaNumber& number) {
    if (number.integer) return *number.integer;
    return std::abs(number.real) < 0x1p63 ? static_cast<int64_t>(number.real) : INT64_MIN;
  }

  void fill_reals(const InputPlan& plan, size_t first) {
    switch (plan.source) {
      case InputPlan::Source::coin:
        for (double& value : reals_) value = random_.uniform() > 0.5 ? 1 : 0;
        return;
      case InputPlan::Source::uniform:
        for (double& value : reals_) value = plan.low + (plan.high - plan.low) * random_.uniform();
        return;
      case InputPlan::Source::constant:
        std::fill(reals_.begin(), reals_.end(), plan.mean);
        return limit(plan);
      case InputPlan::Source::normal:
        random_.fill_normal(reals_);
        for (double& value : reals_) value = value * plan.std * kSpreadFactor + plan.mean;
        return limit(plan);
      default:
        for (double& value : reals_) value = plan.data[first++].real;
    }
  }

  void limit(const InputPlan& plan) {
    for (double& value : reals_) {
      if (value < plan.low) value = plan.low;
      if (value > plan.high) value = plan.high;
      if (plan.tamed && !(std::abs(value) <= kTamedLimit)) value = tamed(plan.element, value);
    }
  }

  double tamed(ScalarType element, double value) {
    if (std::isfinite(rounded_to(element, value))) return std::clamp(value, -kTamedLimit, kTamedLimit);
    used_stand_ins_ = true;
    stand_ins_.fill_normal({&value, 1});
    return value * kStandInSpread;
  }

  NumpyRandom random_;
  NumpyRandom stand_ins_;
  bool used_stand_ins_ = false;
  std::vector<int64_t> integers_;
  std::vector<double> reals_;
};

}  // namespace

GeneratedInputs generate_inputs(const Inputs& inputs, const std::function<void(std::string_view)>& take) {
  GeneratedInputs generated;
  InputGenerator generator(inputs.seed);
  std::string piece;
  for (const InputPlan& plan : inputs.plans) {
    if (const auto state = inputs.states.find(plan.name); state != inputs.states.end())
      generator.restore(state->second);
    const auto total = static_cast<size_t>(element_count(plan.shape));
    for (size_t first = 0; first < total; first += kPieceElements) {
      const size_t count = std::min(kPieceElements, total - first);
      piece.resize(count * size_of(plan.element));
      generator.write(plan, first, count, piece.data());
      generated.checksum.add(piece);
      take(piece);
    }
    if (generator.used_stand_ins() && generated.with_stand_ins.empty()) generated.with_stand_ins = plan.name;
  }
  return generated;
}

}  // namespace convrig::models

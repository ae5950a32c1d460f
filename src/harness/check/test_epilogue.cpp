// The part of TestBuffers that only fused problems need.
#include <algorithm>
#include <cmath>

#include "harness/check/diagnosis.h"
#include "harness/check/test_buffers.h"

namespace convrig::check {
namespace {

float power_of_two_below(double value) { return std::ldexp(1.0F, std::ilogb(std::max(value, 1.0))); }

std::vector<Role> epilogue_roles_in(const Operands& operands) {
  std::vector<Role> roles{kBias, kResidual};
  std::erase_if(roles, [&](Role role) { return operands[role].elements() == 0; });
  return roles;
}

}  // namespace

// Most activations show a sum only within a few units of 0, and a power of two brings it there without rounding.
float TestBuffers::scale_of_b() const {
  const Activation activation = problem_.epilogue.activation;
  if (variant_.is_extreme || activation == Activation::none || activation == Activation::relu ||
      activation == Activation::leaky_relu)
    return sign_ * variant_.scale_of_b;
  // The probe for TF32 needs a stretch where the activation changes nothing.
  constexpr float kPastTheCurve = 32;
  if (data_ == Data::sparse && fine_ && activation != Activation::relu6) return sign_ * kPastTheCurve;
  // Sums of integers stay below 6, and sums of reals reach past it.
  constexpr float kWidening = 16;
  constexpr float kLeastForF16 = 0x1p-10F;
  const int64_t length = data_ == Data::sparse ? std::min(terms(), kSparseTerms) : terms();
  const float scale = std::max(kLeastForF16, 1 / power_of_two_below(3 * std::sqrt(static_cast<double>(length))));
  return sign_ * variant_.scale_of_b * scale * (data_ == Data::reals ? kWidening : 1);
}

void TestBuffers::fill_epilogue() {
  // Nearly as large as the sums, so that neither hides a fault in the other. The probe for TF32 wants the sums alone.
  float size = power_of_two_below(std::sqrt(static_cast<double>(terms())) / 2);
  if (data_ == Data::sparse) size = fine_ ? 0 : 1;
  for (const Role role : epilogue_roles_in(operands_)) {
    const Tensor& tensor = operands_[role];
    set_guards(tensor.data, tensor.bytes(), guard_byte());
    ops().fill(tensor, {.kind = data_ == Data::reals ? Pattern::Kind::reals : Pattern::Kind::integers,
                        .seed = scramble(0xE0 + static_cast<uint32_t>(role) + kRoles * static_cast<uint32_t>(data_)),
                        .scale = size * static_cast<float>(scale_of_sums())});
  }
}

void TestBuffers::compute_epilogue_reference() {
  if (has_output_epilogue()) return ops().expect_epilogue(epilogue_of(problem_, operands_), reference().expected);
  Expected& target = data_ == Data::reals ? bias_gradient_of_reals_ : bias_gradient_of_integers_;
  target.unit = std::abs(problem_.epilogue.on_input ? variant_.scale_of_a : variant_.scale_of_b);
  ops().set_bytes(target.sums, 8 * target.count, 0);
  if (target.squares != nullptr) ops().set_bytes(target.squares, 4 * target.count, 0);
  uint64_t one = 0;
  store_value(&one, operands_[kBias].element, 0, 1);
  ops().upload(device_one_, &one, sizeof one);
  Contraction sums = bias_gradient_of(problem_, operands_, device_one_);
  if (data_ == Data::sparse && !problem_.epilogue.on_input) {
    sums.term_list = device_terms_;
    sums.terms = std::ssize(live_terms_);
  }
  ops().contract(sums, target);
}

Inspection TestBuffers::epilogue_inspection() const {
  Inspection inspection{.guard_byte = guard_byte()};
  for (const Role role : epilogue_roles_in(operands_)) {
    const Span tensor{static_cast<const char*>(operands_[role].data), operands_[role].bytes()};
    inspection.guards.push_back({tensor.data - guard_bytes_, guard_bytes_});
    inspection.guards.push_back({tensor.data + tensor.bytes, guard_bytes_});
    if (has_output_epilogue()) inspection.inputs.push_back(tensor);
  }
  return inspection;
}

void TestBuffers::examine_epilogue(CheckResult& checked) const {
  Inspection inspection = epilogue_inspection();
  Comparison gradient = checked.comparison;
  // The sums of an input that is scaled to the top of f16's range overflow, and rightly so.
  const bool overflows = problem_.dtype == Dtype::f16 && variant_.is_extreme && bias_gradient_of_integers_.unit > 1;
  if (makes_bias_gradient(problem_) && gradient.rule != Rule::probe && !overflows) {
    gradient.result = operands_[kBias].data;
    gradient.expected = data_ == Data::reals ? bias_gradient_of_reals_ : bias_gradient_of_integers_;
    // x is never sparse, so its sums may need rounding.
    if (gradient.rule == Rule::near && problem_.epilogue.on_input) gradient.rule = Rule::rounded;
    inspection.comparisons.push_back(gradient);
  }
  const Findings findings = ops().inspect(inspection);
  const std::vector<Role> roles = epilogue_roles_in(operands_);
  for (size_t i = 0; i < roles.size(); ++i) {
    const std::string_view what = roles[i] == kResidual   ? "the residual"
                                  : has_output_epilogue() ? "the bias"
                                                          : "the bias's gradient";
    if (findings.guard_damaged[2 * i] || findings.guard_damaged[2 * i + 1]) {
      checked.memory_fault = fmt::format("write {} {}: it changed the guard zone there",
                                         findings.guard_damaged[2 * i] ? "before" : "after", what);
    } else if (has_output_epilogue() && findings.checksums[i] != epilogue_checksums_[i]) {
      checked.memory_fault = fmt::format("changed input: it wrote to {}", what);
    }
  }
  if (findings.tallies.empty()) return;
  const Tally& tally = findings.tallies.front();
  if (tally.misses > 0 && (checked.tally.misses == 0 || tally.excess > checked.tally.excess)) {
    Problem by_channel = problem_;
    by_channel.dir = problem_.epilogue.on_input ? Direction::bwd_data : Direction::fwd;
    checked.of_bias_gradient = "the bias's gradient: " + diagnose(ops(), by_channel, operands_[kBias], gradient);
  }
  checked.tally.add(tally);
}

}  // namespace convrig::check

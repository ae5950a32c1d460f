// The probes with zeros, with large and small values, and with values that are not finite.
#include <algorithm>
#include <cmath>

#include "harness/check/probes/attempt.h"
#include "harness/check/reach.h"

namespace convrig::check {
namespace {

char letter_of(Role role) { return "xwy"[role]; }

// What its library documents is a note.
void blame(TestBuffers& buffers, const ProbeTarget& target, bool is_documented, const std::string& kind,
           const std::string& fault) {
  if (fault.empty() || !is_documented) return record_fault(buffers, target, kind, fault);
  Result& result = *target.result;
  const std::string note = kind.substr(0, kind.find(" (")) + ", which its library allows";
  add_remark(result.notes, note);
  if (target.is_strict) throw KernelFailure(Status::unsupported, note + " and a plan does not");
}

void probe_zeros(TestBuffers& buffers, ProbeTargets targets) {
  const Direction dir = buffers.problem().dir;
  for (const Zeros zeros : {Zeros::last_patches, Zeros::first_patches, Zeros::all_of_a, Zeros::all_of_b}) {
    const std::string which =
        zeros < Zeros::all_of_a
            ? "values, rows and tiles of both inputs"
            : fmt::format("all of {}", letter_of(zeros == Zeros::all_of_a ? a_role(dir) : b_role(dir)));
    for_targets(
        targets, zeros == Zeros::last_patches, [&] { buffers.set_variant({.zeros = zeros}); },
        [&](const ProbeTarget& target) {
          record_fault(buffers, target, fmt::format("wrong on zeros ({})", which), fault_of(buffers, target));
        });
  }
}

struct Exponents {
  int of_a;
  int of_b;
  std::string_view what;
  bool for_all;
};

std::array<Exponents, 4> exponents_for(const TestBuffers& buffers) {
  constexpr std::string_view kLarge = "large values";
  constexpr std::string_view kSmall = "small values";
  constexpr std::string_view kLargeOrSmall = "large or small values";
  // These leave room for the growth and the fractions of a transform.
  if (buffers.problem().dtype != Dtype::f16)
    return {{{60, 40, kLarge, true},
             {-60, -50, kSmall, true},
             {100, -110, kLargeOrSmall, false},
             {-110, 100, kLargeOrSmall, false}}};
  // Eight standard deviations of a sum, with its bias and its residual, stay below the largest f16.
  const auto terms = static_cast<double>(buffers.terms());
  const double largest = (std::min(4 * terms, 20 * std::sqrt(terms)) + 4 * std::sqrt(terms)) *
                         std::max(1.0, std::abs(buffers.problem().epilogue.slope));
  const int top = std::max(0, std::ilogb(60'000 / largest));
  // The small ones are subnormal, as gradients in f16 often are.
  return {
      {{14, top - 14, kLarge, true}, {-20, -2, kSmall, true}, {top - 14, 14, kLarge, false}, {-2, -20, kSmall, false}}};
}

void probe_magnitudes(TestBuffers& buffers, ProbeTargets targets) {
  const Direction dir = buffers.problem().dir;
  for (const Exponents& exponents : exponents_for(buffers)) {
    const std::string kind =
        fmt::format("wrong on {} ({} times 2^{}, {} times 2^{})", exponents.what, letter_of(a_role(dir)),
                    exponents.of_a, letter_of(b_role(dir)), exponents.of_b);
    for_targets(
        targets, exponents.for_all,
        [&] {
          buffers.set_variant({std::ldexp(1.0F, exponents.of_a), std::ldexp(1.0F, exponents.of_b), true});
        },
        [&](const ProbeTarget& target) {
          blame(buffers, target, target.kernel->narrow_range, kind, fault_of(buffers, target));
        });
  }
}

// A NaN or an infinity at three places of one image, or of the filter: the ends, past which a kernel may read the next
// image and multiply it by 0, and the middle.
class NonfiniteProbe {
 public:
  NonfiniteProbe(TestBuffers& buffers, Role role, bool is_nan) : buffers_(buffers), role_(role), is_nan_(is_nan) {}

  void prepare() {
    const Tensor& tensor = buffers_.operands()[role_];
    std::vector<Place> places{{}, used_place(buffers_.problem(), role_, 0.45), {}};
    for (size_t d = 0; d < kDimensions; ++d) places.back()[d] = tensor.size[d] - 1;
    // In a batch of two, each image has its turn.
    image_ = (tensor.size[kOuter] - (is_nan_ ? 1 : 0)) / 2;
    Variant variant{.nonfinite = is_nan_ ? NAN : HUGE_VALF, .nonfinite_in = role_};
    for (Place& place : places) {
      if (role_ != kW) place[kOuter] = image_;
      variant.nonfinite_at.push_back(offset_of(tensor, place));
    }
    reach_ = reach_of(buffers_.problem(), role_, places, TestBuffers::kSparseTerms);
    buffers_.set_variant(variant);
  }

  void try_on(const ProbeTarget& target) const {
    const Problem& problem = buffers_.problem();
    const Tensor& result = buffers_.result();
    const std::string what = is_nan_ ? "a NaN" : "an infinity";
    const auto fail = [&](const std::string& kind, const std::string& fault) {
      blame(buffers_, target, target.kernel->loose_nans, fmt::format("{} (in {})", kind, letter_of(role_)), fault);
    };
    const std::string of_finite_outputs = fault_of(buffers_, target);
    if (!target.result->is_in_play()) return;
    // An activation may rightly make an infinity finite.
    const bool must_show = is_nan_ || problem.epilogue.activation == Activation::none;
    const int64_t lost = std::ssize(reach_.offsets) - buffers_.count_nonfinite(reach_.offsets);
    if (must_show && lost > 0) {
      return fail("loses " + what,
                  fmt::format("{} of {} outputs that depend on it are finite", lost, reach_.offsets.size()));
    }
    const Tensor& bias = buffers_.operands()[kBias];
    if (makes_bias_gradient(problem) && role_ == epilogue_role(problem) &&
        buffers_.count_nonfinite(bias, 0, bias.elements()) == 0)
      return fail("loses " + what, "the bias's gradient is finite");

    // Elsewhere, 0 times such a value is as right at the padding as leaving the term out.
    const bool has_exact_reach = role_ == a_role(problem.dir);
    const int64_t nonfinite = has_exact_reach ? buffers_.count_nonfinite(result, 0, result.elements()) : 0;
    const bool spreads = nonfinite > (must_show ? reach_.outputs : 0);
    if (spreads && problem.dir != Direction::bwd_weight) {
      if (const int64_t strays = nonfinite - nonfinite_in_image(); strays > 0) {
        return fail(fmt::format("carries {} into another image", what),
                    fmt::format("it was in image {}, and {} outputs of others are not finite", image_, strays));
      }
    }
    if (must_show && !of_finite_outputs.empty()) return fail("wrong beside " + what, of_finite_outputs);
    if (nonfinite > reach_.outputs) {
      add_remark(target.result->notes, problem.dir == Direction::bwd_weight
                                           ? "a NaN or an infinity spreads to weights that do not depend on it"
                                           : "a NaN or an infinity spreads within its image");
    }
  }

 private:
  int64_t nonfinite_in_image() const {
    const Tensor& result = buffers_.result();
    // An image is one stretch of memory, or in gnhwc one for each group.
    const int64_t length = result.stride[kOuter];
    const int64_t stretches = result.elements() / result.size[kOuter] / length;
    int64_t count = 0;
    for (int64_t i = 0; i < stretches; ++i)
      count += buffers_.count_nonfinite(result, i * result.stride[kGroup] + image_ * length, length);
    return count;
  }

  TestBuffers& buffers_;
  Role role_;
  bool is_nan_;
  int64_t image_ = 0;
  Reach reach_;
};

void probe_nonfinite(TestBuffers& buffers, ProbeTargets targets) {
  const Direction dir = buffers.problem().dir;
  for (const Role role : {a_role(dir), b_role(dir)}) {
    for (const bool is_nan : {true, false}) {
      // In training, it is the gradient that overflows.
      const bool for_all = role == (is_nan || dir != Direction::bwd_weight ? a_role(dir) : kY);
      NonfiniteProbe one(buffers, role, is_nan);
      for_targets(
          targets, for_all, [&] { one.prepare(); }, [&](const ProbeTarget& target) { one.try_on(target); });
    }
  }
}

}  // namespace

// The zeros come last, since only they need a reference of their own.
void probe_values(TestBuffers& buffers, ProbeTargets targets) {
  if (buffers.problem().dtype != Dtype::i8) {
    probe_magnitudes(buffers, targets);
    probe_nonfinite(buffers, targets);
  }
  probe_zeros(buffers, targets);
}

}  // namespace convrig::check

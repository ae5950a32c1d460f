#pragma once

#include <cmath>

#include "harness/check/contraction.h"
#include "harness/check/pattern.h"

namespace convrig::check {

/// What a comparison found. Tallies of parts add up to that of the whole, in any order.
struct Tally {
  uint64_t misses = 0;
  uint64_t unwritten = 0;  ///< Misses that still hold the poison.
  uint64_t probed = 0;     ///< Rule::probe: outputs large enough to tell by.
  uint64_t digest = 0;     ///< Rule::rounded and Rule::written: of the values and their places.
  double excess = 0;       ///< The largest. For Rule::rounded and Rule::within, one term is worth 1.

  CONVRIG_ANYWHERE void add(const Tally& part) {
    misses += part.misses;
    unwritten += part.unwritten;
    probed += part.probed;
    digest += part.digest;
    excess = part.excess > excess ? part.excess : excess;
  }
};

/// When an output counts as a miss.
enum class Rule : int32_t {
  rounded,  ///< It is not the expected sum, rounded once.
  near,     ///< It is 0.5 or more from the expected sum, where one term is worth 1.
  excess,   ///< Its error beyond one correct rounding, over the root of its squared terms, is above the limit.
  probe,    ///< It lacks just what a narrower type drops from an operand of size kProbeSize.
  within,   ///< Its error beyond one correct rounding, where one term is worth 1, is above the limit.
  written,  ///< It is poison, or not finite. This needs no reference.
};

/// Too fine for the 10 bits of TF32 and f16, however they round, and well within f32's.
inline constexpr float kProbeSize = 1 + 0x1p-14F;

/// A result against what is expected of it, element by element.
struct Comparison {
  const void* result = nullptr;
  ScalarType element = ScalarType::f32;
  Expected expected;  ///< For Rule::written, only a count.
  Rule rule = Rule::written;
  uint8_t poison = 0;
  double limit = 0;
  /// These two are for Rule::within. The inputs have been scaled by this since the sums were made.
  double scale = 1;
  bool spares_nonfinite = false;
};

template <typename Type>
CONVRIG_ANYWHERE double error_beyond_rounding(double value, double sum, float squares) {
  const auto binade = same_bits<double>(same_bits<uint64_t>(sum) & 0x7FF0000000000000U);
  const double rounding = binade * Type::kHalfUlp > Type::kHalfTiniest ? binade * Type::kHalfUlp : Type::kHalfTiniest;
  return fabs(value - sum) - (squares > 0 ? rounding : 0);
}

template <typename Type>
CONVRIG_ANYWHERE double excess_of(double value, double sum, float squares, float slack) {
  const double beyond = error_beyond_rounding<Type>(value, sum, squares) - slack;
  // An output with no terms must be 0, and any other value has an infinite excess. So has a NaN.
  const double excess = beyond <= 0 ? 0 : static_cast<float>(beyond) / sqrtf(squares);
  return excess <= HUGE_VAL ? excess : HUGE_VAL;
}

/// The tally of one output. `squares` matters only to Rule::excess, and `sum` not to Rule::written.
template <typename Type, Rule kRule>
CONVRIG_ANYWHERE Tally judge(const Comparison& comparison, typename Type::Bits bits, int64_t offset, double sum,
                             float squares, float slack) {
  const double unit = comparison.expected.unit;
  const auto value = Type::read(bits);
  const bool poisoned = bits == static_cast<typename Type::Bits>(comparison.poison * 0x01010101U);
  Tally tally;
  bool miss = false;
  if constexpr (kRule == Rule::rounded) {
    tally.excess = excess_of<Type>(value, sum, static_cast<float>(unit * unit), slack);
    miss = slack > 0 ? tally.excess > 0 : value != Type::read(Type::write(static_cast<float>(sum)));
  } else if constexpr (kRule == Rule::near) {
    miss = !(fabs(value - sum) < 0.5 * unit + slack);
  } else if constexpr (kRule == Rule::excess) {
    tally.excess = excess_of<Type>(value, sum, squares, slack);
    miss = tally.excess > comparison.limit;
  } else if constexpr (kRule == Rule::probe) {
    // Imprecise kernels err both ways, and by other amounts.
    const double lost = (sum - value) / sum;
    tally.probed = fabs(sum) > 0.5 * unit ? 1 : 0;
    miss = tally.probed != 0 && lost > 0.9 * 0x1p-14 && lost < 1.1 * 0x1p-14;
  } else if constexpr (kRule == Rule::within) {
    // In doubles, since the square of a unit may not fit a float.
    const double beyond = error_beyond_rounding<Type>(value, sum * comparison.scale, 1) - slack;
    const double in_terms = beyond * (1 / fabs(unit * comparison.scale));
    const double of_nonfinite = comparison.spares_nonfinite ? 0 : HUGE_VAL;
    tally.excess = in_terms <= 0 ? 0 : in_terms < HUGE_VAL ? in_terms : of_nonfinite;
    miss = tally.excess > comparison.limit;
  } else {
    // An i32 of all ones is -1, which a sum may well be.
    miss = (poisoned && value != -1) || !(fabs(value) < HUGE_VAL);
  }
  if constexpr (kRule == Rule::rounded || kRule == Rule::written) {
    // Adding 0 turns -0 into 0.
    tally.digest =
        scramble(same_bits<uint32_t>(static_cast<float>(value) + 0.0F) ^ scramble(static_cast<uint32_t>(offset)));
  }
  tally.misses = miss ? 1 : 0;
  tally.unwritten = miss && poisoned ? 1 : 0;
  return tally;
}

template <Rule kRule>
struct RuleConstant {
  static constexpr Rule kValue = kRule;
};

/// Calls `use` with the RuleConstant of `rule`.
template <typename Use>
auto with_rule(Rule rule, Use use) {
  switch (rule) {
    case Rule::rounded:
      return use(RuleConstant<Rule::rounded>{});
    case Rule::near:
      return use(RuleConstant<Rule::near>{});
    case Rule::excess:
      return use(RuleConstant<Rule::excess>{});
    case Rule::probe:
      return use(RuleConstant<Rule::probe>{});
    case Rule::within:
      return use(RuleConstant<Rule::within>{});
    case Rule::written:
      break;
  }
  return use(RuleConstant<Rule::written>{});
}

/// Whether every output is there, in order, and has no slack.
CONVRIG_ANYWHERE bool is_plain(const Expected& expected) {
  return expected.offsets == nullptr && expected.slack == nullptr;
}

/// The tally of the i-th expected output.
template <typename Type, Rule kRule, bool kPlain>
CONVRIG_ANYWHERE Tally judge_at(const Comparison& comparison, int64_t i) {
  const Expected& expected = comparison.expected;
  const int64_t offset = !kPlain && expected.offsets != nullptr ? expected.offsets[i] : i;
  return judge<Type, kRule>(comparison, static_cast<const typename Type::Bits*>(comparison.result)[offset], offset,
                            kRule != Rule::written ? expected.sums[i] : 0,
                            kRule == Rule::excess ? expected.squares[i] : 0,
                            !kPlain && expected.slack != nullptr ? expected.slack[i] : 0);
}

/// One 8-byte word's share of a checksum. The factor is odd, so a change to any one word changes the sum.
CONVRIG_ANYWHERE uint64_t checksum_share(uint64_t word, int64_t index) {
  return (word ^ word >> 29 ^ word >> 47) * (2 * static_cast<uint64_t>(index) + 0x9E3779B97F4A7C15U);
}

}  // namespace convrig::check

#include <atomic>
#include <mutex>
#include <optional>

#include "harness/check/host/ops.h"
#include "harness/check/host/parallel.h"
#include "harness/check/host/simd.h"

namespace convrig::check {
namespace {

CONVRIG_VECTORISED bool differs_from(Span span, uint8_t byte) {
  uint8_t difference = 0;
  for (int64_t i = 0; i < span.bytes; ++i) difference |= static_cast<uint8_t>(span.data[i]) ^ byte;
  return difference != 0;
}

CONVRIG_VECTORISED uint64_t checksum_of_words(const char* data, int64_t begin, int64_t end) {
  uint64_t sum = 0;
  for (int64_t i = begin; i < end; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, data + 8 * i, 8);
    sum += checksum_share(word, i);
  }
  return sum;
}

template <typename Type, Rule kRule>
CONVRIG_VECTORISED Tally full_tally(Comparison comparison, int64_t begin, int64_t end) {
  uint64_t misses = 0;
  uint64_t unwritten = 0;
  uint64_t probed = 0;
  uint64_t digest = 0;
  // An excess is never negative, so the largest has the largest bits; a maximum of integers vectorises.
  int64_t excess_bits = 0;
  for (int64_t i = begin; i < end; ++i) {
    const Tally one = judge_at<Type, kRule, true>(comparison, i);
    misses += one.misses;
    unwritten += one.unwritten;
    probed += one.probed;
    digest += one.digest;
    excess_bits = std::max(excess_bits, same_bits<int64_t>(one.excess));
  }
  return {misses, unwritten, probed, digest, same_bits<double>(excess_bits)};
}

// Whether each of these outputs has an excess that is plainly below `bound`. That needs no root and no division.
template <typename Type>
CONVRIG_VECTORISED bool excesses_are_below(double bound, Comparison comparison, int64_t begin, int64_t end) {
  // The margin is far more than an excess's own rounding.
  const double squared_bound = 0.999 * bound * bound;
  const auto* result = static_cast<const typename Type::Bits*>(comparison.result);
  int64_t doubtful = 0;
  for (int64_t i = begin; i < end; ++i) {
    const float squares = comparison.expected.squares[i];
    const double beyond = error_beyond_rounding<Type>(Type::read(result[i]), comparison.expected.sums[i], squares);
    doubtful += beyond * fabs(beyond) <= squared_bound * squares ? 0 : 1;
  }
  return doubtful == 0;
}

// The digest, if no output is a miss. Then none has an excess either.
template <typename Type>
CONVRIG_VECTORISED std::optional<uint64_t> digest_if_rounded(Comparison comparison, int64_t begin, int64_t end) {
  uint32_t misses = 0;
  uint64_t digest = 0;
  for (int64_t i = begin; i < end; ++i) {
    const Tally one = judge_at<Type, Rule::rounded, true>(comparison, i);
    misses |= static_cast<uint32_t>(one.misses);
    digest += one.digest;
  }
  return misses == 0 ? std::optional(digest) : std::nullopt;
}

// The same as full_tally, which most outputs of a right kernel can do without.
template <typename Type, Rule kRule>
Tally tally_of_all(Comparison comparison, int64_t begin, int64_t end) {
  if constexpr (kRule == Rule::excess) {
    constexpr int64_t kScreened = 256;
    Tally tally;
    for (int64_t first = begin; first < end; first += kScreened) {
      const int64_t last = std::min(end, first + kScreened);
      if (excesses_are_below<Type>(std::min(tally.excess, comparison.limit), comparison, first, last)) continue;
      tally.add(full_tally<Type, kRule>(comparison, first, last));
    }
    return tally;
  } else if constexpr (kRule == Rule::rounded) {
    if (const auto digest = digest_if_rounded<Type>(comparison, begin, end)) return {.digest = *digest};
  }
  return full_tally<Type, kRule>(comparison, begin, end);
}

template <typename Type, Rule kRule>
Tally tally_one_by_one(Comparison comparison, int64_t begin, int64_t end) {
  Tally tally;
  for (int64_t i = begin; i < end; ++i) tally.add(judge_at<Type, kRule, false>(comparison, i));
  return tally;
}

Tally tally_of(const Comparison& comparison) {
  const auto tally_piece = with_type(comparison.element, [&](auto type) {
    return with_rule(comparison.rule, [&](auto rule) {
      using Type = decltype(type);
      constexpr Rule kRule = decltype(rule)::kValue;
      // No result is i8, so that is not worth compiling for speed.
      if constexpr (!std::is_same_v<Type, I8>) {
        if (is_plain(comparison.expected)) return &tally_of_all<Type, kRule>;
      }
      return &tally_one_by_one<Type, kRule>;
    });
  });
  Tally total;
  std::mutex mutex;
  in_pieces(comparison.expected.count, kPiece, [&](int64_t begin, int64_t end) {
    const Tally part = tally_piece(comparison, begin, end);
    const std::lock_guard lock(mutex);
    total.add(part);
  });
  return total;
}

uint64_t checksum_of(Span span) {
  std::atomic<uint64_t> total = 0;
  in_pieces((span.bytes + 7) / 8, kPiece,
            [&](int64_t begin, int64_t end) { total += checksum_of_words(span.data, begin, end); });
  return total;
}

}  // namespace

Findings HostOps::inspect(const Inspection& inspection) {
  Findings findings;
  for (const Span guard : inspection.guards)
    findings.guard_damaged.push_back(differs_from(guard, inspection.guard_byte));
  for (const Span input : inspection.inputs) findings.checksums.push_back(checksum_of(input));
  for (const Comparison& comparison : inspection.comparisons) findings.tallies.push_back(tally_of(comparison));
  return findings;
}

}  // namespace convrig::check
